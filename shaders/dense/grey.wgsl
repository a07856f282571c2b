// A frame's grey pyramid, for tracking. A thread makes one pixel.
// Variant 0 reads RGB bytes, and variant 1 halves the level before.

#include "grid"

@group(0) @binding(0) var<uniform> levels: array<GreyLevel, 2>;
@group(0) @binding(1) var<storage, read_write> grey: array<f32>;
#if not variant
@group(0) @binding(2) var<storage> bytes: array<u32>;

fn byte(index: i32) -> f32 {
    return f32((bytes[index >> 2u] >> (u32(index & 3) * 8u)) & 255u);
}
#endif

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let level = levels[{{ variant }}];
    let index = i32(thread_index(thread));
    if index >= level.size.x * level.size.y {
        return;
    }
#if variant
    let corner = 2 * vec2i(index % level.size.x, index / level.size.x) - 1;
    var sum = 0.0;
#set taps = [0.125, 0.375, 0.375, 0.125]
#for tap in range(16)
    let at{{ tap }} = clamp(corner + vec2i({{ tap % 4 }}, {{ tap // 4 }}), vec2i(0), levels[0].size - 1);
    sum += {{ taps[tap % 4] * taps[tap // 4] }} * grey[levels[0].first + at{{ tap }}.y * levels[0].size.x + at{{ tap }}.x];
#endfor
    grey[level.first + index] = sum;
#else
    // The root lifts detail in the shade.
    grey[index] = 16.0 * sqrt(16.0 + 0.3 * byte(3 * index) + 0.5 * byte(3 * index + 1) + 0.2 * byte(3 * index + 2));
#endif
}
