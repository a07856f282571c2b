//! Kernel parameters that depend on the class of adapter.

/// How work is cut up for an adapter. It changes speed and memory; results change only by rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tuning {
    /// Threads in a workgroup: a multiple of 8.
    pub(crate) lanes: u32,
    /// Pixel rows for each thread of the resize and gradient passes.
    pub(crate) pixel_rows: u32,
    /// Cell rows for each thread of the histogram pass.
    pub(crate) cell_rows: u32,
    /// Tiles for each thread of the multiply pass.
    pub(crate) multiply_tiles: u32,
    /// Patches for each step of the multiply pass.
    pub(crate) multiply_patches: u32,
    /// Columns and rows of root positions for each thread of the distance transform.
    pub(crate) transform_block: [u32; 2],
    /// Bytes of spectral products between a multiply and its inverse transform.
    pub(crate) slab_bytes: u64,
    /// The most bytes in one working buffer. It also bounds the work in a submission.
    pub(crate) buffer_bytes: u64,
    /// Moves two floats as one 64-bit word: software adapters pay for each word, whatever its width.
    pub(crate) wide_words: bool,
    /// Keeps filter weights in uniform buffers, at the price of more dispatches.
    pub(crate) uniform_weights: bool,
}

impl Tuning {
    /// For hardware GPUs: many small threads.
    pub const HARDWARE: Self = Self {
        lanes: 64,
        pixel_rows: 4,
        cell_rows: 2,
        multiply_tiles: 1,
        multiply_patches: 4,
        transform_block: [2, 8],
        slab_bytes: 256 << 20,
        buffer_bytes: 256 << 20,
        wide_words: false,
        uniform_weights: false,
    };

    /// For software adapters: few long threads, few loads, and intermediate results that stay in the cache.
    pub const SOFTWARE: Self = Self {
        lanes: 8,
        pixel_rows: 32,
        cell_rows: 16,
        multiply_tiles: 8,
        multiply_patches: 1,
        transform_block: [8, 32],
        slab_bytes: 8 << 20,
        buffer_bytes: 128 << 20,
        wide_words: true,
        uniform_weights: false,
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
}
