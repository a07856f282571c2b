// Shrinks images by area averaging, by a ratio between 1 and 2. A thread makes a short column of pixels.
// Variant 0 reads the photo's RGB bytes, and variant 1 reads resized pixels.

alias Task = ResizeTask;
#include "tasks"
#include "pair"

@group(0) @binding(2) var<storage> source: array<{{ "Pair" if variant else "u32" }}>;
@group(0) @binding(3) var<storage, read_write> resized: array<Pair>;

// Three neighbouring source pixels, weighted. Those past the end of a row have no weight.
fn blend(pixel: u32, weights: vec3f) -> vec3f {
#if variant
    return mat3x3f(unpack_colour(source[pixel]), unpack_colour(source[pixel + 1u]), unpack_colour(source[pixel + 2u]))
        * weights;
#else
    let word = (3u * pixel) >> 2u;
    let shift = ((3u * pixel) & 3u) * 8u;
    let words = vec3u(source[word], source[word + 1u], source[word + 2u]);
    // Two shifts, because one by 32 would not move anything.
    let aligned = (words >> vec3u(shift)) | ((vec3u(words.yz, 0u) << vec3u(31u - shift)) << vec3u(1u));
    let bytes = vec3u(0u, 8u, 16u);
    let first = vec3u(aligned.x) >> bytes;
    let second = aligned.xyy >> vec3u(24u, 0u, 8u);
    let third = aligned.yyz >> vec3u(16u, 24u, 0u);
    return mat3x3f(low_byte(first), low_byte(second), low_byte(third)) * weights;
#endif
}

fn low_byte(words: vec3u) -> vec3f {
    return vec3f(vec3i(words & vec3u(255u)));
}

// Lengths are in units that make both pixel sizes whole: `small` for a source pixel, `large` for a resized one.
// As in the original DPM, a sliver of up to a thousandth of a source pixel counts for nothing.
fn weight(overlap: u32, small: u32, large: u32) -> f32 {
    return select(0.0, f32(i32(overlap)) / f32(i32(large)), overlap * 1000u > small);
}

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let job = find_job(thread);
    let task = tasks[job.task];
    let corner = block_corner(job.thread, task.size.x, vec2i(1, {{ pixel_rows }}));
    if corner.y >= task.rows {
        return;
    }
    let small = vec2u(task.size);
    let large = vec2u(task.source_size);
    let x = u32(corner.x);
    var y = u32(task.first_row + corner.y);
    let end = u32(task.first_row + min(corner.y + {{ pixel_rows }}, task.rows));

    let source_x = x * large.x / small.x;
    let left = (source_x + 1u) * small.x - x * large.x;
    let middle = min(small.x, large.x - left);
    let weights = vec3f(
        weight(left, small.x, large.x),
        weight(middle, small.x, large.x),
        weight(large.x - left - middle, small.x, large.x),
    );

    var source_y = y * large.y / small.y;
    var sum = vec3f(0.0);
    while y < end {
        let row = blend(u32(task.source_origin) + source_y * large.x + source_x, weights);
        let bottom = (source_y + 1u) * small.y;
        let boundary = (y + 1u) * large.y;
        sum += row * weight(min(bottom, boundary) - max(source_y * small.y, y * large.y), small.y, large.y);
        if bottom >= boundary {
            resized[u32(task.origin) + y * small.x + x] = pack_colour(sum);
            sum = row * weight(bottom - boundary, small.y, large.y);
            y++;
        }
        source_y++;
    }
}
