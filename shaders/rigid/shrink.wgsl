// Makes a level from the one before, which is larger by the root of 2. A thread does one pixel.

#include "grid"
#include "pair"
#include "pixels"

// The source and the result.
@group(0) @binding(0) var<uniform> levels: array<PixelLevel, 2>;
@group(0) @binding(1) var<storage, read_write> colours: array<u32>;

fn colour_at(place: vec2f) -> vec4f {
    return bytes(colours[pixel_index(levels[0], place)]);
}

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let index = i32(thread_index(thread));
    let row = index / levels[1].size.x;
    if row >= levels[1].size.y {
        return;
    }
    let place = (vec2f(vec2i(index - row * levels[1].size.x, row)) + 0.5) * sqrt(2.0) - 0.5;
    let share = fract(place);
#for y in [0, 1]
    let row{{ y }} = mix(colour_at(place + vec2f(0.0, {{ y }}.0)), colour_at(place + vec2f(1.0, {{ y }}.0)), share.x);
#endfor
    colours[levels[1].first + index] = pack_bytes(mix(row0, row1, share.y));
}
