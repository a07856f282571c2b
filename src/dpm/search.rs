//! Runs every target's queries over one atlas, and fetches their hits together.

use super::hit_list::{HitList, hit_words};
use super::select::{Selector, TALLY_WORDS};
use super::{Listed, LoadedModel, Query, RecentHits, Scope, sweep};
use crate::Result;
use crate::features::{Atlas, AtlasLayout};
use crate::gpu::Recorder;

/// A model, the windows to score, and what to look for among them.
pub(crate) struct Target<'a> {
    pub model: &'a LoadedModel,
    /// For each image of the batch, as are the queries.
    pub scopes: Vec<Scope>,
    pub queries: Vec<Vec<Query>>,
}

/// Submits the passes. The future gives the hits in no order.
pub(crate) fn search<'a>(
    recorder: &mut Recorder,
    atlas: &Atlas,
    targets: &'a [Target<'a>],
    recent_hits: &RecentHits,
) -> Result<impl Future<Output = Result<Vec<Listed>>> + use<'a>> {
    let (layout, mut origins) = (&*atlas.layout, Vec::new());
    let sweeps = sweep::plan(&recorder.gpu, layout, targets);
    let selectors = sweeps.iter().flat_map(|sweep| &sweep.maps).map(|(index, maps)| {
        Selector::plan(&recorder.gpu, (maps, layout), (*index, &targets[*index].queries), &mut origins)
    });
    let mut selectors: Vec<Selector> = selectors.collect();
    let hit_words = hit_words(targets.iter().map(|target| target.model.most_parts()).max().unwrap_or(0));
    let capacity = fit_quotas(layout, &mut selectors, hit_words);
    let tallies = selectors.iter().map(|selector| selector.quotas.len() as u32).sum();
    let (list, mut first_tally) = (HitList::new(recorder, capacity, hit_words, tallies)?, 0);
    let mut selectors = selectors.iter();
    for sweep in &sweeps {
        sweep.spectra.transform(recorder, atlas)?;
        for ((_, maps), selector) in sweep.maps.iter().zip(&mut selectors).filter(|(_, own)| !own.quotas.is_empty()) {
            let own = first_tally..first_tally + selector.quotas.len() as u32;
            first_tally = own.end;
            maps.fill(recorder)?;
            selector.select(recorder, maps, &list, own)?;
        }
    }
    list.fetch(recorder, targets, origins, recent_hits)
}

/// Lowers the quotas of any piece whose hits could take more than its share of a buffer, and gives the sum of all.
fn fit_quotas(layout: &AtlasLayout, selectors: &mut [Selector], hit_words: u32) -> u32 {
    let mut demands = vec![[0u64; 2]; layout.pieces.len()];
    for (piece, quota) in selectors.iter().flat_map(|selector| &selector.quotas) {
        let [hits, tallies] = &mut demands[*piece];
        (*hits, *tallies) = (*hits + u64::from(quota.hits), *tallies + 1);
    }
    let fitted = selectors.iter_mut().flat_map(|selector| &mut selector.quotas).map(|(piece, quota)| {
        let ([hits, tallies], words) = (demands[*piece], layout.pieces[*piece].bytes / 4);
        let room = words.saturating_sub(tallies * u64::from(TALLY_WORDS)).max(words / 2) / u64::from(hit_words);
        quota.hits = (u64::from(quota.hits) * room.min(hits) / hits).max(1) as u32;
        quota.hits
    });
    fitted.sum()
}
