//! Follows points through a clip.

use std::collections::HashSet;

use glam::Vec2;

use super::link::Frame;
use crate::Result;
use crate::data::Clip;
use crate::engine::Engine;
use crate::geometry::quantile;

/// Two frames are linked by at least this many points.
pub(super) const FEWEST_LINKS: usize = 20;
/// After this many frames in a row that cannot be linked, the rest of the clip is left out.
const MOST_SKIPPED: usize = 5;
/// A frame is left out if its points have mostly moved fewer pixels.
const LEAST_MOTION: f32 = 2.0;
/// Each square of this many pixels holds one track.
const SPACING: f32 = 6.0;

/// Where one point is seen: in which of the linked frames, and at which pixel.
pub(crate) type Track = Vec<(usize, Vec2)>;

pub(crate) struct Tracks {
    /// The indices of the clip's frames that are linked.
    pub frames: Vec<usize>,
    pub tracks: Vec<Track>,
    /// Whether the links gave out before the end.
    pub broke: bool,
}

impl Tracks {
    /// The clip must have a frame.
    pub fn follow(engine: &mut Engine, clip: &Clip, mut progress: impl FnMut(f64)) -> Result<Self> {
        let mut result = Self { frames: vec![0], tracks: Vec::new(), broke: false };
        let (mut last, mut live) = (Frame::new(engine, &clip.frames[0].pixels)?, Vec::<Track>::new());
        let (object, mut skipped) = (clip.first_box.scaled(clip.scale()), 0);
        result.renew(&mut live, &last);
        for index in 1..clip.frames.len() {
            progress(index as f64 / clip.frames.len() as f64);
            let next = Frame::new(engine, &clip.frames[index].pixels)?;
            let points: Vec<Vec2> = live.iter().map(|track| track[track.len() - 1].1).collect();
            let ends = last.link(engine, &points, &next, object)?;
            let motions = || points.iter().zip(&ends).filter_map(|(start, end)| Some(start.distance((*end)?)));
            skipped = if motions().count() < FEWEST_LINKS { skipped + 1 } else { 0 };
            if skipped > MOST_SKIPPED {
                result.broke = true;
                break;
            } else if skipped == 0 && quantile(motions(), 0.8) >= LEAST_MOTION {
                live.iter_mut()
                    .zip(ends)
                    .for_each(|(track, end)| track.extend(end.map(|end| (result.frames.len(), end))));
                result.frames.push(index);
                result.renew(&mut live, &next);
                last = next;
            }
        }
        result.tracks.extend(live);
        result.tracks.retain(|track| track.len() > 1);
        Ok(result)
    }

    /// Retires the tracks that are lost or crowded by older ones, and starts new ones where there is room.
    fn renew(&mut self, live: &mut Vec<Track>, frame: &Frame) {
        let (now, mut taken) = (self.frames.len() - 1, HashSet::new());
        let mut claim = |point: Vec2| taken.insert((point / SPACING).as_ivec2().to_array());
        self.tracks
            .extend(live.extract_if(.., |track| track.last().is_none_or(|&(seen, at)| seen != now || !claim(at))));
        live.extend(frame.corners.iter().filter(|&&corner| claim(corner)).map(|&corner| vec![(now, corner)]));
    }
}
