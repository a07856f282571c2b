// Resizes by area averaging, and finds each resized pixel's strongest colour gradient. The resized image is never
// stored, only its half, from which the next octave starts. A thread walks down a few columns, with one more each side.
// Variant 0 shrinks the photo's RGB bytes by a ratio from 1 to 2. Variant 1 reads a halved image as it is.
// A gradient is its magnitude as an f32, with the five lowest bits replaced by the orientation bin.

alias Task = GradientTask;
#include "tasks"
#include "pair"
#set columns = pixel_block[0]

@group(0) @binding(2) var<storage> source: array<Pair>;
@group(0) @binding(3) var<storage, read_write> gradients: array<Pair>;
@group(0) @binding(4) var<storage, read_write> halved: array<Pair>;

const BLOCK = vec2i({{ columns }}, {{ pixel_block[1] }});
// Resized colours are rounded to 13 bits of fraction, so that flat areas stay flat.
const COLOUR_STEPS = 8192.0;

alias Row = array<vec3f, {{ columns + 2 }}>;

// Lengths are in units that make both pixel sizes whole: `small` for a source pixel, `large` for a resized one.
// As in the original DPM, a sliver of up to a thousandth of a source pixel counts for nothing.
fn weight(overlap: u32, small: u32, large: u32) -> f32 {
    return select(0.0, f32(i32(overlap)) / f32(i32(large)), overlap * 1000u > small);
}

// The weights of three source pixels in a row, of which the first overlaps the resized one by `first`.
fn weights(first: u32, small: u32, large: u32) -> vec3f {
    let middle = min(small, large - first);
    return vec3f(weight(first, small, large), weight(middle, small, large), weight(large - first - middle, small, large));
}

// A halved pixel covers the pixels before, at and after `even`. Where the length is even, it covers none of the first.
fn halving_weights(even: i32, length: i32) -> vec3f {
    return weights(u32(even >> 1u) * u32(length & 1), u32(length + 1) >> 1u, u32(length));
}

#if not variant
fn low_byte(words: vec3u) -> vec3f {
    return vec3f(vec3i(words & vec3u(255u)));
}

// Three neighbouring pixels of the photo. Those past the end of a row must get no weight.
fn photo_pixels(first: u32) -> mat3x3f {
    let byte = 3u * first;
    let stored = vec4u(pair_words(source[byte >> 3u]), pair_words(source[(byte >> 3u) + 1u]));
    let words = select(stored.xyz, stored.yzw, (byte & 4u) != 0u);
    let shift = (byte & 3u) * 8u;
    // Two shifts, because one by 32 would not move anything.
    let aligned = (words >> vec3u(shift)) | ((vec3u(words.yz, 0u) << vec3u(31u - shift)) << vec3u(1u));
    return mat3x3f(
        low_byte(aligned.xxx >> vec3u(0u, 8u, 16u)),
        low_byte(aligned.xyy >> vec3u(24u, 0u, 8u)),
        low_byte(aligned.yyz >> vec3u(16u, 24u, 0u)),
    );
}
#endif

// The original's four-decimal unit vectors of the first quadrant, times 10,000. Products with whole gradients are exact.
#set cosines = [10000, 9397, 7660, 5000, 1736]
#set sines = [0, 3420, 6428, 8660, 9848]

fn encode(dx: vec3f, dy: vec3f) -> u32 {
    let energy = dx * dx + dy * dy;
    var best = vec3f(dx.r, dy.r, energy.r);
    best = select(best, vec3f(dx.g, dy.g, energy.g), energy.g > best.z);
    best = select(best, vec3f(dx.b, dy.b, energy.b), energy.b > best.z);

    // The nearest of those vectors, mirrored back into the gradient's quadrant. Straight up is bin 4, and down 13.
    var steps = 0;
#for o in range(4)
    steps += i32(abs(best.y) * {{ sines[o + 1] - sines[o] }}.0 > abs(best.x) * {{ cosines[o] - cosines[o + 1] }}.0);
#endfor
    let is_left = select(best.x, best.y, best.x == 0.0) < 0.0;
    let bin = select(0, 9, is_left) + select(steps, -steps, is_left != (best.y < 0.0));
    return (bitcast<u32>(sqrt(best.z)) & ~31u) | u32(select(bin, bin + 18, bin < 0));
}

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let job = find_job(thread);
    let task = tasks[job.task];
    let corner = task.corner + block_corner(job.thread, task.end.x - task.corner.x, BLOCK);
    if corner.y >= task.end.y {
        return;
    }
    let small = vec2u(task.size);
    let large = vec2u(task.source_size);
    var y = max(corner.y - 1, 0);
#for i in range(columns + 2)
    let x{{ i }} = u32(clamp(corner.x + {{ i - 1 }}, 0, min(task.size.x - 1, task.end.x)));
#if not variant
    let source_x{{ i }} = x{{ i }} * large.x / small.x;
    let weights{{ i }} = weights((source_x{{ i }} + 1u) * small.x - x{{ i }} * large.x, small.x, large.x);
#endif
#endfor
#if not variant
    var source_y = u32(y) * large.y / small.y;
    var sums: Row;
#endif
#for i in range(0, columns, 2)
    let across{{ i }} = halving_weights(corner.x + {{ i }}, task.size.x);
#endfor

    var here: Row;
    var below: Row;
    for (; y <= min(corner.y + BLOCK.y, task.end.y); y++) {
        let above = here;
        here = below;
        if y < task.size.y {
#if variant
#for i in range(columns + 2)
            below[{{ i }}] = unpack_triple(source[u32(task.source_origin) + u32(y) * large.x + x{{ i }}]) * (1.0 / COLOUR_STEPS);
#endfor
#else
            let boundary = u32(y + 1) * large.y;
            var blends: Row;
            for (; source_y * small.y < boundary; source_y++) {
                let line = u32(task.source_origin) + source_y * large.x;
                let top = source_y * small.y;
                let share = weight(min(top + small.y, boundary) - max(top, boundary - large.y), small.y, large.y);
#for i in range(columns + 2)
                blends[{{ i }}] = photo_pixels(line + source_x{{ i }}) * weights{{ i }};
                sums[{{ i }}] += blends[{{ i }}] * share;
#endfor
            }
            // The last source row reaches into the next resized one.
            let rest = weight(source_y * small.y - boundary, small.y, large.y);
#for i in range(columns + 2)
            below[{{ i }}] = round(sums[{{ i }}] * COLOUR_STEPS) * (1.0 / COLOUR_STEPS);
            sums[{{ i }}] = blends[{{ i }}] * rest;
#endfor
#endif
        }
        if y <= corner.y {
            continue;
        }
        // `here` is row y - 1.
        if y > task.gradient_corner.y && y <= task.gradient_end.y {
            let local = vec2i(corner.x, y - 1) - task.gradient_corner;
            let width = task.gradient_end.x - task.gradient_corner.x;
#for i in range(0, columns, 2)
            if u32(local.x + {{ i }}) < u32(width) {
                gradients[(task.first_gradient + local.y * width + local.x + {{ i }}) >> 1u] = to_pair(vec2u(
#for k in [i + 1, i + 2]
                    encode(here[{{ k + 1 }}] - here[{{ k - 1 }}], below[{{ k }}] - above[{{ k }}]),
#endfor
                ));
            }
#endfor
        }
        if (y & 1) == 1 && task.halved_stride > 0 {
            let down = halving_weights(y - 1, task.size.y);
            let first = task.halved_origin + (y >> 1u) * task.halved_stride + (corner.x >> 1u);
#for i in range(0, columns, 2)
            if corner.x + {{ i }} < task.end.x {
                var colour = vec3f(0.0);
#for row in ["above", "here", "below"]
                colour += mat3x3f({{ row }}[{{ i }}], {{ row }}[{{ i + 1 }}], {{ row }}[{{ i + 2 }}]) * across{{ i }} * down[{{ loop.index0 }}];
#endfor
                halved[first + {{ i // 2 }}] = pack_triple(colour * COLOUR_STEPS);
            }
#endfor
        }
    }
}
