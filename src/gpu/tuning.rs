//! Kernel parameters that depend on the adapter.

use serde::{Deserialize, Serialize};

/// Workgroup memory for one unit of a shared transform (see `exchange.wgsl`).
const UNIT_BYTES: u32 = 2048;

/// The piece of work that one thread does in each pass. Shapes change speed; results change only by rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TileShapes {
    /// Columns and rows of pixels in the gradient pass. Both are even.
    pub(crate) pixel_block: [u32; 2],
    /// Rows of cells in the histogram pass.
    pub(crate) cell_rows: u32,
    /// Tiles and patches whose products are summed together. The tiles are an even number.
    pub(crate) product_block: [u32; 2],
    /// Columns and rows of root positions in the score pass. The columns are a multiple of 4.
    pub(crate) score_block: [u32; 2],
}

impl std::fmt::Display for TileShapes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [pixels, products, scores] =
            [self.pixel_block, self.product_block, self.score_block].map(|[a, b]| format!("{a}x{b}"));
        write!(f, "gradient {pixels}, histogram 1x{}, convolve {products}, score {scores}", self.cell_rows)
    }
}

/// How work is cut up for an adapter. It changes speed and memory; results change only by rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Tuning {
    pub(crate) shapes: TileShapes,
    /// Threads in a workgroup, where they share nothing: a multiple of 8.
    pub(crate) lanes: u32,
    /// Fourier transforms that a workgroup does together in its memory, which then holds the spectral products too.
    /// With 0, each thread does whole transforms, and products pass through a buffer.
    pub(crate) shared_units: u32,
    /// The size of that buffer.
    pub(crate) slab_bytes: u64,
    /// The most bytes in one working buffer.
    pub(crate) buffer_bytes: u64,
    /// Images are searched together up to this many pixels.
    pub(crate) batch_pixels: u64,
    /// Work is submitted before it exceeds this many operations. Windows resets a GPU that is busy for 2 s.
    pub(crate) submission_operations: u64,
    /// Detection prunes a search by default from this product of pixels and filter patches on. A smaller one takes less
    /// time than its second round trip would.
    pub(crate) pruned_work: u64,
    /// Moves two words as one 64-bit word: software adapters pay for each word, whatever its width.
    pub(crate) wide_words: bool,
    /// Keeps filter weights in uniform buffers, at the price of more dispatches.
    pub(crate) uniform_weights: bool,
    /// Workgroups in a row of a dispatch.
    pub(crate) grid_width: u32,
}

impl Tuning {
    /// For hardware GPUs: many small threads, which share their transforms.
    pub const HARDWARE: Self = Self {
        shapes: TileShapes { pixel_block: [2, 8], cell_rows: 2, product_block: [8, 4], score_block: [4, 4] },
        lanes: 64,
        shared_units: 8,
        slab_bytes: 0,
        buffer_bytes: 256 << 20,
        batch_pixels: 1 << 20,
        submission_operations: 1 << 36,
        pruned_work: 1 << 27,
        wide_words: false,
        uniform_weights: false,
        grid_width: 1 << 15,
    };

    /// For software adapters: few long threads, few loads, and intermediate results that stay in the cache.
    pub const SOFTWARE: Self = Self {
        shapes: TileShapes { pixel_block: [4, 32], cell_rows: 32, product_block: [4, 1], score_block: [8, 32] },
        lanes: 8,
        shared_units: 0,
        slab_bytes: 8 << 20,
        buffer_bytes: 128 << 20,
        batch_pixels: 1 << 17,
        submission_operations: 1 << 33,
        pruned_work: 1 << 22,
        wide_words: true,
        ..Self::HARDWARE
    };

    /// The tuning that suits an adapter.
    pub fn for_adapter(info: &wgpu::AdapterInfo) -> Self {
        if info.device_type != wgpu::DeviceType::Cpu {
            return Self::HARDWARE;
        }
        // Inside a loop, older lavapipe reads a storage buffer lane by lane even where all lanes share the address.
        let uniform_weights = super::adapter::mesa_release(info).is_some_and(|release| release < 25);
        Self { uniform_weights, ..Self::SOFTWARE }
    }

    /// The same tuning with no working buffer larger than `bytes`. Larger images are then cut into more pieces.
    pub fn with_buffer_limit(self, bytes: u64) -> Self {
        let buffer_bytes = self.buffer_bytes.min(bytes);
        Self { buffer_bytes, slab_bytes: self.slab_bytes.min(buffer_bytes), ..self }
    }

    /// The shapes in use.
    pub fn shapes(&self) -> TileShapes {
        self.shapes
    }

    /// For each tile shape: the pass that it is for, and this tuning with every shape that suits its kind of adapter.
    pub(crate) fn alternatives(self) -> [(&'static str, Vec<Self>); 4] {
        let multiply = if self.shared_units > 0 { "convolve" } else { "multiply" };
        let (pixels, cells, products, scores): (&[_], &[_], &[_], &[_]) = match self.shared_units {
            0 => (&[[2, 32], [4, 32], [8, 32]], &[8, 16, 32], &[[4, 1], [4, 2], [8, 1]], &[[8, 16], [8, 32], [12, 32]]),
            _ => (&[[2, 4], [2, 8], [2, 16]], &[1, 2, 4], &[[4, 4], [4, 8], [8, 2], [8, 4]], &[[4, 2], [4, 4], [4, 8]]),
        };
        let with = |shapes: TileShapes| Self { shapes, ..self };
        [
            ("gradient", pixels.iter().map(|&pixel_block| with(TileShapes { pixel_block, ..self.shapes })).collect()),
            ("histogram", cells.iter().map(|&cell_rows| with(TileShapes { cell_rows, ..self.shapes })).collect()),
            (
                multiply,
                products.iter().map(|&product_block| with(TileShapes { product_block, ..self.shapes })).collect(),
            ),
            ("score", scores.iter().map(|&score_block| with(TileShapes { score_block, ..self.shapes })).collect()),
        ]
    }

    /// Reduced to what a device allows.
    pub(crate) fn within(self, limits: &wgpu::Limits, features: wgpu::Features) -> Self {
        let fitting_units = 1 << (limits.max_compute_workgroup_storage_size / UNIT_BYTES).max(1).ilog2();
        Self {
            shared_units: self.shared_units.min(fitting_units),
            wide_words: self.wide_words && features.contains(wgpu::Features::SHADER_INT64),
            uniform_weights: self.uniform_weights && limits.max_uniform_buffer_binding_size >= 64 << 10,
            grid_width: self.grid_width.min(limits.max_compute_workgroups_per_dimension).max(1),
            ..self.with_buffer_limit(limits.max_storage_buffer_binding_size.min(limits.max_buffer_size) / 256 * 256)
        }
    }
}
