//! Section 4 on the GPU: the forests' probabilities, and the Hough transform of the parts' votes.

use std::ops::Range;

use glam::{IVec2, Vec2};

use super::OBJECT_CELLS;
use super::forest::{feature_place, probabilities};
use super::generative::Parts;
use super::reader::{CellTask, cell_tasks};
use crate::Result;
use crate::features::{Atlas, CELL_BYTES};
use crate::gpu::{Binding, Cost, Kernel, Memory, Recorder, Scratch, shader_struct};
use crate::model::dense::{DEPTH, LEAVES, TREES};
use crate::model::{CHANNELS, DenseModel};

shader_struct! {
    /// One part in one key view.
    struct Voter {
        /// From the object's centre to the part's, in cells.
        offset: IVec2,
        part: i32,
        view: u32,
        weight: f32,
        /// 0 for a view's first part, and else 1.
        carry: f32,
    }
}

const fn kernel(name: &'static str, source: &'static str) -> Kernel {
    const CONSTANTS: &[(&str, u32)] =
        &[("TREES", TREES as u32), ("DEPTH", DEPTH as u32), ("CHANNELS", CHANNELS as u32)];
    Kernel::new(name, source, &[CellTask::LAYOUT, Voter::LAYOUT]).with_constants(CONSTANTS)
}

pub(super) const FOREST: Kernel = kernel("forest", include_str!("../../shaders/dense/forest.wgsl"));
pub(super) const SPREAD: Kernel = kernel("spread", include_str!("../../shaders/dense/spread.wgsl"));
pub(super) const VOTE: Kernel = kernel("vote", include_str!("../../shaders/dense/vote.wgsl"));

pub(crate) struct Voting {
    /// For each key view, the object's size in cells.
    pub sizes: Vec<Vec2>,
    pub voters: Vec<Voter>,
    forests: u32,
    buffers: [wgpu::Buffer; 2],
}

impl Voting {
    pub fn new(recorder: &mut Recorder, model: &DenseModel, parts: &Parts) -> Result<Self> {
        let (mut sizes, mut voters) = (Vec::new(), Vec::new());
        for ((&angles, parts), view) in model.mesh.views.iter().zip(&parts.0).zip(0..) {
            let bounds = model.bounds(angles);
            // The bounds hold for an outline that is a line, too.
            let size =
                (bounds.size() * (OBJECT_CELLS / bounds.area()).sqrt()).clamp(Vec2::splat(3.0), Vec2::splat(54.0));
            let visible = || parts[..model.forests()].iter().zip(0..).filter(|(part, _)| part.share > 0.0);
            voters.extend(visible().enumerate().map(|(place, (part, index))| {
                let offset =
                    ((part.centre - Vec2::from(bounds.centre())) / bounds.size()).clamp(-Vec2::ONE, Vec2::ONE) * size;
                let (weight, carry) = (1.0 / visible().count() as f32, f32::from(place > 0));
                Voter { offset: offset.round().as_ivec2(), part: index, view, weight, carry }
            }));
            sizes.push(size);
        }
        voters.resize(voters.len().max(1), Voter::default());

        let code = |feature: f32| {
            let (offset, channel) = feature_place(feature as usize, model.window());
            channel as u32 | ((offset.x + 16) as u32) << 5 | ((offset.y + 16) as u32) << 10
        };
        let (splits, leaves) =
            (model.tables.splits.as_slice().as_chunks().0, model.tables.leaves.as_slice().as_chunks().0);
        let nodes = splits.chunks(LEAVES).zip(leaves.chunks(LEAVES)).flat_map(|(splits, leaves)| {
            let splits = splits.iter().map(|&[a, b, threshold]| [code(a) | code(b) << 16, threshold.to_bits()]);
            splits.chain(probabilities(leaves).map(|probability| [0, probability.to_bits()]))
        });
        let buffers = [recorder.filled(&nodes.collect::<Vec<[u32; 2]>>())?, recorder.filled(&voters)?];
        Ok(Self { sizes, voters, forests: model.forests() as u32, buffers })
    }

    /// Of the forests' maps.
    pub fn cell_bytes(&self) -> u64 {
        4 * u64::from(self.forests)
    }

    /// Records the passes, and tells where they leave a word for each cell of the atlas, which `decode` reads.
    pub fn run(&self, recorder: &mut Recorder, atlas: &Atlas) -> Result<(Memory, Range<u64>)> {
        let (gpu, cells, [nodes, voters]) = (recorder.gpu.clone(), u64::from(atlas.layout.cells), &self.buffers);
        let maps = recorder.reserve(Scratch::GradientsOrSpectra, cells * self.cell_bytes())?;
        let spread = recorder.reserve(Scratch::HistogramsOrResponses, cells * self.cell_bytes())?;
        let tasks =
            |operations: usize, bytes: u64| cell_tasks(&gpu, &atlas.layout, Cost::new(operations as u64, bytes));
        let bindings = [Binding::whole(atlas.cells), Binding::whole(nodes), Binding::whole(maps)];
        let forest = tasks(30 * TREES * DEPTH, 4 + CELL_BYTES / u64::from(self.forests.max(1)));
        recorder.dispatch_tasks(&FOREST, &forest, self.forests, &bindings)?;
        recorder.dispatch_tasks(&SPREAD, &tasks(18, 8), self.forests, &[maps, spread].map(Binding::whole))?;
        // The votes take the place of the first map.
        let voters = Binding::slice(voters, 0..size_of_val(self.voters.as_slice()) as u64);
        let vote = tasks(6 * self.voters.len(), 4 + self.cell_bytes());
        recorder.dispatch_tasks(&VOTE, &vote, 1, &[Binding::whole(spread), voters, Binding::whole(maps)])?;
        Ok((maps.into(), 0..4 * cells))
    }
}

/// A cell's vote, from 0 to 1, and its key view.
pub(crate) fn decode(word: u32) -> (f32, usize) {
    (f32::from_bits(word & !255), (word & 255) as usize)
}
