//! Which detection continues which track: ByteTrack's two stages (Zhang et al. 2022), and then one with widened boxes
//! for small and fast objects (Yang et al. 2023).

use pathfinding::kuhn_munkres::kuhn_munkres;
use pathfinding::matrix::Matrix;

use crate::Detection;
use crate::geometry::BoundingBox;

/// The assignment works in whole numbers, with so many for an IoU of 1.
const IOU_STEPS: f32 = 1e4;
/// Where a track was counts for this share of where it is expected, since a hand-held camera jerks.
const RESTING_SHARE: f32 = 0.8;

/// A track, as the detections see it.
pub(super) struct Candidate<'a> {
    pub last: &'a Detection,
    pub expected: BoundingBox,
    /// Frames since it was seen.
    pub missed: u32,
}

struct Stage {
    takes_track: fn(&Candidate) -> bool,
    takes_weak: bool,
    /// Each box first grows by this share of its size on each side.
    widening: f32,
    least_iou: f32,
}

const STAGES: [Stage; 4] = [
    Stage { takes_track: |own| own.last.track.is_some(), takes_weak: false, widening: 0.0, least_iou: 0.2 },
    Stage { takes_track: |own| own.last.track.is_some(), takes_weak: true, widening: 0.0, least_iou: 0.4 },
    Stage { takes_track: |own| own.last.track.is_none(), takes_weak: true, widening: 0.0, least_iou: 0.4 },
    Stage {
        takes_track: |own| own.last.track.is_some() && own.missed == 0,
        takes_weak: false,
        widening: 0.5,
        least_iou: 0.2,
    },
];

/// For each detection, its track's index. One that was refined from a track's pose has that track's id already.
pub(super) fn associate(tracks: &[Candidate], found: &[Detection]) -> Vec<Option<usize>> {
    let by_id = |one: &Detection| one.track.and_then(|_| tracks.iter().position(|own| own.last.track == one.track));
    let mut owners: Vec<Option<usize>> = found.iter().map(by_id).collect();
    for stage in STAGES {
        let is_free = |&at: &usize| owners[at].is_none() && (stage.takes_weak || !found[at].trace.is_weak);
        let is_open = |&at: &usize| (stage.takes_track)(&tracks[at]) && !owners.contains(&Some(at));
        let (rows, columns): (Vec<usize>, Vec<usize>) =
            ((0..found.len()).filter(is_free).collect(), (0..tracks.len()).filter(is_open).collect());
        if rows.is_empty() || columns.is_empty() {
            continue;
        }
        // Spare columns stand for no track.
        let gains = Matrix::from_fn(rows.len(), columns.len().max(rows.len()), |(row, column)| {
            columns.get(column).map_or(0, |&track| stage.gain(&tracks[track], &found[rows[row]]))
        });
        for (row, column) in kuhn_munkres(&gains).1.into_iter().enumerate().filter(|&pair| gains[pair] > 0) {
            owners[rows[row]] = Some(columns[column]);
        }
    }
    owners
}

impl Stage {
    /// 0 where they cannot be one object.
    fn gain(&self, track: &Candidate, found: &Detection) -> i64 {
        if track.last.class != found.class {
            return 0;
        }
        let widened = |own: BoundingBox| own.grown((own.size() * self.widening).into());
        let [ahead, behind] =
            [track.expected, track.last.bounding_box].map(|own| widened(own).iou(&widened(found.bounding_box)));
        let iou = if track.missed == 0 { ahead.max(RESTING_SHARE * behind) } else { ahead };
        if iou >= self.least_iou { (iou * IOU_STEPS) as i64 } else { 0 }
    }
}
