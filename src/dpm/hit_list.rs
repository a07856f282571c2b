//! One atlas's hits on the GPU, and their way to the host.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use glam::IVec2;

use super::select::TALLY_WORDS;
use super::{Hit, Target};
use crate::gpu::{Download, Gpu, Lease, Recorder};
use crate::{Error, Result};

const COUNT_BYTES: u64 = 4;
const HEADER_BYTES: usize = size_of::<HitHeader>();
/// The first download always has room for this many bytes of hits.
const LEAST_BYTES: u64 = 128 << 10;

/// A byte for each part follows it (see `select.wgsl`).
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct HitHeader {
    origin: u32,
    component: u32,
    position: [i16; 2],
    score: f32,
    value: f32,
}

/// A hit, with the indices of its target and its image.
pub(crate) struct Listed {
    pub target: usize,
    pub image: usize,
    pub hit: Hit,
}

/// Where the hits of one task of the select pass belong.
pub(super) struct Origin {
    pub target: usize,
    pub image: usize,
    pub query: usize,
    pub piece: usize,
    pub level: i32,
    pub cell_pixels: f32,
}

/// Follows the bytes of hits in recent searches. Only that much of a list is fetched before its count is known.
#[derive(Clone, Default)]
pub(crate) struct RecentHits(Arc<AtomicU64>);

/// The count of hits, room for them, and the tallies.
pub(super) struct HitList {
    lease: Lease,
    pub capacity: u32,
    pub hit_words: u32,
}

/// The size of a hit with up to this many parts.
pub(super) fn hit_words(parts: usize) -> u32 {
    (HEADER_BYTES + parts).div_ceil(4) as u32
}

impl HitList {
    /// An empty one.
    pub fn new(recorder: &mut Recorder, capacity: u32, hit_words: u32, tallies: u32) -> Result<Self> {
        let start = COUNT_BYTES + 4 * u64::from(capacity) * u64::from(hit_words);
        let end = start + 4 * u64::from(tallies) * u64::from(TALLY_WORDS);
        let lease = recorder.lease(end)?;
        recorder.clear(&lease.buffer, 0..COUNT_BYTES);
        recorder.clear(&lease.buffer, start..end);
        Ok(Self { lease, capacity, hit_words })
    }

    pub fn buffer(&self) -> &wgpu::Buffer {
        &self.lease.buffer
    }

    /// In words.
    pub fn first_tally(&self) -> u32 {
        1 + self.capacity * self.hit_words
    }

    /// Submits the recorded work. The future gives the hits in no order.
    pub fn fetch<'a>(
        self,
        recorder: &mut Recorder,
        targets: &'a [Target<'a>],
        origins: Vec<Origin>,
        recent_hits: &RecentHits,
    ) -> Result<impl Future<Output = Result<Vec<Listed>>> + use<'a>> {
        let hit_bytes = 4 * u64::from(self.hit_words);
        let fetched = (recent_hits.0.load(Ordering::Relaxed).max(LEAST_BYTES) / hit_bytes).min(self.capacity.into());
        let start = recorder.download_start(self.buffer(), COUNT_BYTES + fetched * hit_bytes)?;
        let (gpu, recent_hits) = (recorder.gpu.clone(), recent_hits.clone());
        Ok(async move {
            let decode = |bytes: &[u8]| -> Option<Vec<_>> {
                bytes.chunks_exact(hit_bytes as usize).map(|record| decode(record, targets, &origins)).collect()
            };
            let (count, first) = start
                .read(|[bytes]| {
                    let (count, hits) = bytes.split_at(COUNT_BYTES as usize);
                    let count = u64::from(bytemuck::pod_read_unaligned::<u32>(count).min(self.capacity));
                    (count, decode(&hits[..(count.min(fetched) * hit_bytes) as usize]))
                })
                .await?;
            let recent = recent_hits.0.load(Ordering::Relaxed);
            recent_hits.0.store((count * hit_bytes * 3 / 2).max(recent - recent / 16), Ordering::Relaxed);
            let rest = match count > fetched {
                true => self.rest(&gpu, [fetched, count])?.read(|[bytes]| decode(bytes)).await?,
                false => Some(Vec::new()),
            };
            let (mut hits, rest) =
                first.zip(rest).ok_or_else(|| Error::device("it returned a damaged list of windows"))?;
            hits.extend(rest);
            Ok(hits)
        })
    }

    /// On a recorder of its own, since the search's may be at work on the next atlas.
    fn rest(&self, gpu: &Gpu, hits: [u64; 2]) -> Result<Download<1>> {
        let [start, end] = hits.map(|hit| COUNT_BYTES + 4 * hit * u64::from(self.hit_words));
        Recorder::new(gpu).download([(self.buffer().into(), start..end)])
    }
}

fn decode(record: &[u8], targets: &[Target], origins: &[Origin]) -> Option<Listed> {
    let (header, placements) = record.split_at(HEADER_BYTES);
    let HitHeader { origin, component, position, score, value } = bytemuck::pod_read_unaligned(header);
    let Origin { target, image, query, piece, level, cell_pixels } = *origins.get(origin as usize)?;
    let parts = targets[target].model.model.components.get(component as usize)?.parts.len();
    let (position, placements) = (IVec2::from(position.map(i32::from)), placements[..parts].into());
    let hit =
        Hit { query, component: component as usize, level, cell_pixels, position, placements, score, value, piece };
    Some(Listed { target, image, hit })
}
