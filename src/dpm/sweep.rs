//! Plans which tiles of an atlas are transformed together, and which maps are filled from them.
//!
//! Whole levels are transformed once for all models. A spot has tiles of its own, which fit it closely.

use std::collections::BTreeMap;

use super::loaded::{LoadedModel, Section};
use super::score::Maps;
use super::spectra::{Spectra, Tiles};
use super::{Scope, Spot, Target};
use crate::features::{AtlasLayout, Scan};
use crate::geometry::Area;
use crate::gpu::{Gpu, Scratch};

#[derive(Default)]
pub(super) struct Sweep<'a> {
    pub spectra: Spectra,
    /// Each with the index of its target.
    pub maps: Vec<(usize, Maps<'a>)>,
}

/// What lies on a region. Tiles are stored in this order, so those that the parts or the roots need lie together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Parts,
    Both,
    Roots,
}

/// In the order in which they must run: the last, which has the whole levels, overwrites the atlas's cells.
pub(super) fn plan<'a>(gpu: &Gpu, layout: &AtlasLayout, targets: &[Target<'a>]) -> Vec<Sweep<'a>> {
    let (mut sweeps, budget) = (Vec::new(), gpu.tuning.buffer_bytes / 4 * 3);
    for (index, target) in targets.iter().enumerate() {
        let (model, spots) = (target.model, spots_in(layout, target));
        for section in &model.sections {
            let (mut used, mut own) = (0, spots.clone());
            own.retain(|(_, spot)| section.components().contains(&spot.component));
            let fits = |before: &(Scan, Spot), next: &(Scan, Spot)| {
                used += model.spot_bytes(section, &before.1);
                let fits = used + model.spot_bytes(section, &next.1) <= budget;
                used *= u64::from(fits);
                fits
            };
            sweeps.extend(own.chunk_by(fits).map(|run| of_spots(gpu, layout, (index, model, section), run)));
        }
    }
    sweeps.push(of_levels(gpu, layout, targets));
    sweeps
}

pub(super) fn of_levels<'a>(gpu: &Gpu, layout: &AtlasLayout, targets: &[Target<'a>]) -> Sweep<'a> {
    let wanted = |target: &Target| -> Vec<Scan> {
        let is_wanted = |scan: &Scan| {
            let (image, level) = (layout.image_of(scan.roots), layout.regions[scan.roots].level.index);
            let Scope { levels, chains, .. } = &target.scopes[image];
            levels.contains(&level)
                && chains.has(level, target.model.model.interval)
                && !target.queries[image].is_empty()
        };
        layout.scans.iter().copied().filter(is_wanted).collect()
    };
    let (scans, mut roles) = (targets.iter().map(wanted).collect::<Vec<_>>(), vec![None; layout.regions.len()]);
    let mut add = |region: usize, role: Role| {
        roles[region] = Some(if roles[region].is_none_or(|known| known == role) { role } else { Role::Both });
    };
    for (target, scans) in targets.iter().zip(&scans) {
        let has_parts = target.model.most_parts() > 0;
        for scan in scans {
            add(scan.roots, Role::Roots);
            scan.parts.iter().filter(|_| has_parts).for_each(|&region| add(region, Role::Parts));
        }
    }
    let mut order: Vec<usize> = (0..roles.len()).filter(|&index| roles[index].is_some()).collect();
    order.sort_unstable_by_key(|&index| (roles[index], layout.regions[index].level.index, index));
    let (mut sweep, mut tiles) = (Sweep::default(), vec![Tiles::default(); roles.len()]);
    for index in order {
        tiles[index] = sweep.spectra.add(&layout.regions[index], Area::EVERYWHERE);
    }
    for (index, (target, scans)) in targets.iter().zip(&scans).enumerate() {
        for section in &target.model.sections {
            let mut maps = Maps::new(gpu, target.model, section, Scratch::CellsOrScores);
            for scan in scans {
                let own =
                    [Some(scan.roots), scan.parts].map(|region| region.map_or_else(Tiles::default, |at| tiles[at]));
                maps.add(layout, *scan, 0..section.windows.len(), own);
            }
            sweep.maps.push((index, maps));
        }
    }
    sweep
}

/// The pieces of a target's spots that the atlas holds, each with its scan, in the order of their components.
fn spots_in(layout: &AtlasLayout, target: &Target) -> Vec<(Scan, Spot)> {
    let (mut by_level, mut found) = (BTreeMap::<_, Vec<Scan>>::new(), Vec::new());
    let spots_of = |image: usize| &target.scopes[image].spots;
    for scan in layout.scans.iter().filter(|scan| !spots_of(layout.image_of(scan.roots)).is_empty()) {
        by_level.entry((layout.image_of(scan.roots), layout.regions[scan.roots].level.index)).or_default().push(*scan);
    }
    for (image, spot) in
        (0..target.scopes.len()).flat_map(|image| spots_of(image).iter().map(move |spot| (image, spot)))
    {
        for scan in by_level.get(&(image, spot.level)).into_iter().flatten() {
            let area = spot.area.intersection(scan.positions);
            found.extend((!area.is_empty()).then_some((Scan { positions: area, ..*scan }, Spot { area, ..*spot })));
        }
    }
    found.sort_by_key(|(_, spot)| spot.component);
    found
}

fn of_spots<'a>(
    gpu: &Gpu,
    layout: &AtlasLayout,
    (target, model, section): (usize, &'a LoadedModel, &'a Section),
    spots: &[(Scan, Spot)],
) -> Sweep<'a> {
    let (mut spectra, mut maps) = (Spectra::default(), Maps::new(gpu, model, section, Scratch::SpotScores));
    for own in spots.chunk_by(|a, b| a.1.component == b.1.component) {
        let [roots, parts] = [0, 1].map(|kind| {
            let add = |(scan, spot): &(Scan, Spot)| {
                let corners = model.footprints[spot.component].corners(spot.area)[kind];
                let region = [Some(scan.roots), scan.parts][kind];
                region.map_or_else(Tiles::default, |region| spectra.add(&layout.regions[region], corners))
            };
            own.iter().map(add).collect::<Vec<_>>()
        });
        for ((scan, spot), tiles) in own.iter().zip(roots.into_iter().zip(parts)) {
            let index = spot.component - section.first_component;
            maps.add(layout, *scan, index..index + 1, tiles.into());
        }
    }
    maps.scans.sort_by_key(|scan| scan.region);
    Sweep { spectra, maps: vec![(target, maps)] }
}
