//! Runs every target's queries over one atlas, and fetches their hits together.

use std::ops::Range;

use super::convolve::{Role, Spectra};
use super::hit_list::{HitList, hit_words};
use super::score::Maps;
use super::select::{Selector, TALLY_WORDS};
use super::{Listed, LoadedModel, Query, RecentHits};
use crate::Result;
use crate::features::{Atlas, AtlasLayout};
use crate::gpu::Recorder;

/// A model, the levels that its roots may lie on, and what to look for.
pub(crate) struct Target<'a> {
    pub model: &'a LoadedModel,
    /// For each image.
    pub levels: Vec<Range<i32>>,
    /// For each image of the batch.
    pub queries: Vec<Vec<Query>>,
}

/// Submits the passes. The future gives the hits in no order.
pub(crate) fn search<'a>(
    recorder: &mut Recorder,
    atlas: &Atlas,
    targets: &'a [Target<'a>],
    recent_hits: &RecentHits,
) -> Result<impl Future<Output = Result<Vec<Listed>>> + use<'a>> {
    let layout = &*atlas.layout;
    let scans: Vec<Vec<usize>> = targets.iter().map(|target| wanted_scans(layout, target)).collect();
    let spectra = Spectra::transform(recorder, atlas, &roles(layout, targets, &scans))?;

    let (mut origins, mut sections) = (Vec::new(), Vec::new());
    for (index, (target, scans)) in targets.iter().zip(&scans).enumerate() {
        for section in &target.model.sections {
            let maps = Maps::plan(&recorder.gpu, (target.model, section), (layout, scans), &spectra);
            let selector = Selector::plan(&recorder.gpu, (&maps, layout), (index, &target.queries), &mut origins);
            sections.extend((!selector.quotas.is_empty()).then_some((maps, selector)));
        }
    }
    let hit_words = hit_words(targets.iter().map(|target| target.model.most_parts()).max().unwrap_or(0));
    let capacity = fit_quotas(layout, &mut sections, hit_words);
    let tallies = sections.iter().map(|(_, selector)| selector.quotas.len() as u32).sum();
    let (list, mut first_tally) = (HitList::new(recorder, capacity, hit_words, tallies)?, 0);
    for (maps, selector) in &sections {
        let own = first_tally..first_tally + selector.quotas.len() as u32;
        first_tally = own.end;
        maps.fill(recorder, &spectra)?;
        selector.select(recorder, maps, &list, own)?;
    }
    list.fetch(recorder, targets, origins, recent_hits)
}

pub(super) fn wanted_scans(layout: &AtlasLayout, target: &Target) -> Vec<usize> {
    let is_wanted = |&index: &usize| {
        let roots = layout.scans[index].roots;
        let image = layout.image_of(roots);
        target.levels[image].contains(&layout.regions[roots].level.index) && !target.queries[image].is_empty()
    };
    (0..layout.scans.len()).filter(is_wanted).collect()
}

/// For each region. `scans` are each target's.
pub(super) fn roles(layout: &AtlasLayout, targets: &[Target], scans: &[Vec<usize>]) -> Vec<Role> {
    let mut roles = vec![Role::Nothing; layout.regions.len()];
    let mut add = |region: usize, role: Role| {
        roles[region] = if [Role::Nothing, role].contains(&roles[region]) { role } else { Role::Both };
    };
    for (target, scans) in targets.iter().zip(scans) {
        let has_parts = target.model.most_parts() > 0;
        for scan in scans.iter().map(|&index| layout.scans[index]) {
            add(scan.roots, Role::Roots);
            scan.parts.iter().filter(|_| has_parts).for_each(|&region| add(region, Role::Parts));
        }
    }
    roles
}

/// Lowers the quotas of any piece whose hits could take more than its share of a buffer, and gives the sum of all.
fn fit_quotas(layout: &AtlasLayout, sections: &mut [(Maps, Selector)], hit_words: u32) -> u32 {
    let mut demands = vec![[0u64; 2]; layout.pieces.len()];
    for (piece, quota) in sections.iter().flat_map(|(_, selector)| &selector.quotas) {
        let [hits, tallies] = &mut demands[*piece];
        (*hits, *tallies) = (*hits + u64::from(quota.hits), *tallies + 1);
    }
    let fitted = sections.iter_mut().flat_map(|(_, selector)| &mut selector.quotas).map(|(piece, quota)| {
        let ([hits, tallies], words) = (demands[*piece], layout.pieces[*piece].bytes / 4);
        let room = words.saturating_sub(tallies * u64::from(TALLY_WORDS)).max(words / 2) / u64::from(hit_words);
        quota.hits = (u64::from(quota.hits) * room.min(hits) / hits).max(1) as u32;
        quota.hits
    });
    fitted.sum()
}
