//! Which windows of an image a search scores, and what it needs of the pyramid for that.

use std::collections::BTreeMap;
use std::ops::Range;

use super::LoadedModel;
use crate::features::{Chains, Pyramid, Request};
use crate::geometry::Area;

/// A spot's tile takes as long as this many more patches would, to be transformed and for the threads that it leaves idle.
const TILE_PATCHES: u64 = 12;
/// Spots are not worth it from this share of the work of searching their levels whole.
const MOST_WORK: f32 = 0.5;
/// A chain's features take as long as those of areas that together cover so many times the image.
const CHAIN_COVER: f32 = 1.3;

#[derive(Clone, Debug)]
pub(crate) struct Scope {
    /// Every component is scored everywhere on those of these levels that belong to these chains.
    pub levels: Range<i32>,
    pub chains: Chains,
    /// On other chains. No window is in two of them.
    pub spots: Vec<Spot>,
}

/// Root positions of one component on one level.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spot {
    pub component: usize,
    pub level: i32,
    pub area: Area,
}

/// Gathers spots on some chains of one pyramid, and counts their work.
pub(crate) struct SpotPlanner<'a> {
    model: &'a LoadedModel,
    levels: Range<i32>,
    chains: Chains,
    /// By component and level.
    areas: BTreeMap<(usize, i32), Vec<Area>>,
    /// In products of a tile and a patch.
    work: u64,
    whole_work: u64,
}

impl Scope {
    pub fn new(levels: Range<i32>, chains: Chains) -> Self {
        Self { levels, chains, spots: Vec::new() }
    }

    pub fn nothing() -> Self {
        Self::new(0..0, Chains::NONE)
    }

    pub fn is_empty(&self) -> bool {
        self.spots.is_empty() && (self.levels.is_empty() || self.chains == Chains::NONE)
    }

    /// The least of the request `whole` that serves all these scopes in one image.
    pub fn request<'a>(scopes: impl Iterator<Item = &'a Self>, whole: &Request, pyramid: Pyramid) -> Request {
        let (mut chains, mut areas) = (Chains::NONE, BTreeMap::<i32, Vec<Area>>::new());
        for scope in scopes.filter(|scope| !scope.is_empty()) {
            chains = chains.union(scope.chains);
            for spot in &scope.spots {
                join(areas.entry(spot.level).or_default(), spot.area, |area| whole.cells_for(area).count());
            }
        }
        let mut cover = vec![0.0; whole.interval as usize];
        for (&level, areas) in &areas {
            let (all, covered) =
                (pyramid.level(level).feature_area(), &mut cover[level.rem_euclid(pyramid.interval) as usize]);
            let cells: u64 = areas.iter().map(|&area| whole.cells_for(area).intersection(all).count()).sum();
            *covered += cells as f32 / all.count().max(1) as f32;
            if *covered > CHAIN_COVER {
                chains = chains.union(Chains::of(level, whole.interval));
            }
        }
        let areas = areas.into_iter().flat_map(|(level, areas)| areas.into_iter().map(move |area| (level, area)));
        Request { chains, areas: areas.collect(), ..whole.clone() }
    }
}

impl<'a> SpotPlanner<'a> {
    /// `whole` is the request of an exact search.
    pub fn new(model: &'a LoadedModel, whole: &Request, pyramid: Pyramid, chains: Chains) -> Self {
        let levels = whole.levels.start..whole.levels.end.min(pyramid.end_level());
        let own = levels.clone().filter(|&level| chains.has(level, whole.interval));
        let tiles: u64 = own.map(|level| whole.tiles(&pyramid, level)).sum();
        Self { model, levels, chains, areas: BTreeMap::new(), work: 0, whole_work: tiles * u64::from(model.patches()) }
    }

    /// A spot on none of its levels is left out.
    pub fn add(&mut self, Spot { component, level, area }: Spot) {
        if self.levels.contains(&level) && self.chains.has(level, self.model.model.interval) && !area.is_empty() {
            let work = |area: Area| {
                let products = self.model.spot_products(&Spot { component, level, area });
                products.iter().map(|[tiles, patches]| tiles * (patches + TILE_PATCHES)).sum()
            };
            self.work += join(self.areas.entry((component, level)).or_default(), area, work);
        }
    }

    /// Whether the spots take more than this share of the work of searching the chains whole.
    pub fn exceeds(&self, share: f32) -> bool {
        self.work as f32 > share * self.whole_work as f32
    }

    /// Whether it would be about as quick to search its chains whole.
    pub fn is_full(&self) -> bool {
        self.exceeds(MOST_WORK)
    }

    pub fn spots(self) -> Scope {
        let spots = self
            .areas
            .into_iter()
            .flat_map(|((component, level), areas)| areas.into_iter().map(move |area| Spot { component, level, area }));
        Scope { levels: self.levels, chains: Chains::NONE, spots: spots.collect() }
    }

    /// The spots, or their chains whole.
    pub fn quickest(self) -> Scope {
        if self.is_full() { Scope::new(self.levels, self.chains) } else { self.spots() }
    }
}

/// Adds an area to some that do not overlap, and gives what that adds to their cost. Near ones cost less as one.
fn join(areas: &mut Vec<Area>, mut area: Area, cost: impl Fn(Area) -> u64) -> u64 {
    if areas.iter().any(|other| other.hull(area) == *other) {
        return 0;
    }
    let joins = |a: Area, b: Area| !a.intersection(b).is_empty() || cost(a.hull(b)) < cost(a) + cost(b);
    let mut saved = 0;
    while let Some(index) = areas.iter().position(|&other| joins(area, other)) {
        saved += cost(areas[index]);
        area = area.hull(areas.swap_remove(index));
    }
    areas.push(area);
    cost(area).saturating_sub(saved)
}
