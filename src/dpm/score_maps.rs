//! Brings whole maps of scores to the host.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;

use super::{Target, sweep};
use crate::Result;
use crate::features::Atlas;
use crate::geometry::Area;
use crate::gpu::Recorder;

/// The shaders' stand-in for minus infinity is below this.
const LEAST_POSSIBLE: f32 = -1e29;

/// One component's scores in an area of root positions, row by row.
pub(crate) struct Scores {
    pub level: i32,
    pub component: usize,
    pub area: Area,
    pub values: Vec<f32>,
}

/// Submits the passes for an atlas with one image. The target's queries are not run.
pub(crate) fn score_maps(
    recorder: &mut Recorder,
    atlas: &Atlas,
    target: &Target,
) -> Result<impl Future<Output = Result<Vec<Vec<Scores>>>> + use<>> {
    let (layout, mut downloads) = (&*atlas.layout, Vec::new());
    let whole_levels = sweep::of_levels(&recorder.gpu, layout, std::slice::from_ref(target));
    whole_levels.spectra.transform(recorder, atlas)?;
    for (_, maps) in &whole_levels.maps {
        maps.fill(recorder)?;
        let places = maps.scans.iter().map(|scan| {
            (layout.regions[scan.region].level.index, scan.area, scan.first_position as usize, scan.stride as usize)
        });
        let places: Vec<_> = places.collect();
        let (first_component, positions) = (maps.section.first_component, maps.positions.max(1) as usize);
        let download = recorder.download_start(maps.memory, maps.first_placement())?;
        downloads.push(async move {
            let (all, mut scores) = (download.values::<f32>().await?, Vec::new());
            for (map, component) in all.chunks(positions).zip(first_component..) {
                for &(level, area, first, stride) in &places {
                    let rows = map[first..].chunks(stride).take(area.size().y as usize);
                    let values = rows.flat_map(|row| &row[..area.size().x as usize]);
                    let values =
                        values.map(|&score| if score < LEAST_POSSIBLE { f32::NEG_INFINITY } else { score }).collect();
                    scores.push(Scores { level, component, area, values });
                }
            }
            Ok(scores)
        });
    }
    Ok(try_join_all(downloads))
}

impl Scores {
    /// Joins the pieces of each level and component, in that order.
    pub fn joined(pieces: impl Iterator<Item = Self>) -> Vec<Self> {
        let mut groups = BTreeMap::<(i32, usize), (Area, Vec<Self>)>::new();
        for piece in pieces {
            let (area, own) = groups.entry((piece.level, piece.component)).or_insert((piece.area, Vec::new()));
            *area = area.hull(piece.area);
            own.push(piece);
        }
        let join = |((level, component), (area, pieces)): ((i32, usize), (Area, Vec<Self>))| {
            let mut values = vec![f32::NEG_INFINITY; area.count() as usize];
            for (at, &value) in pieces.iter().flat_map(|piece| piece.area.positions().zip(&piece.values)) {
                values[area.index(at)] = value;
            }
            Self { level, component, area, values }
        };
        groups.into_iter().map(join).collect()
    }
}
