// Pools pixels into cells. A thread does one cell.
// Orientation is kept as Fourier harmonics, and not in bins, so that turning an image only shifts their phases.

alias Task = CellGrid;
#include "tasks"
#include "pair"
#include "pixels"

// It is taken off each cell, so that 0 stands for a cell past the image.
@group(0) @binding(2) var<uniform> mean: array<vec4f, 2>;
@group(0) @binding(3) var<storage> pixels: array<Pair>;
@group(0) @binding(4) var<storage, read_write> cells: array<Pair>;

// In grey levels a pixel: the contrast that counts half, and the weight that stands for noise.
const HALF_CONTRAST = 6.0;
const NOISE = 0.4;

fn times(a: vec2f, b: vec2f) -> vec2f {
    return vec2f(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

fn bell(offset: f32) -> f32 {
    let share = max(1.0 - offset * offset, 0.0);
    return share * share;
}

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let job = find_job(thread);
    let grid = tasks[job.task];
    let at = block_corner(job.thread, grid.size.x, vec2i(1));
    if at.y >= grid.size.y {
        return;
    }
    let middle = grid.origin + vec2f(at) * grid.step;
    let corner = round(middle) - ({{ SIDE }}.0 - 1.0) / 2.0;
    let per_pixel = 1.0 / grid.reach;
    var low = vec4f(0.0);
    var high = vec4f(0.0);
    var total = 1e-6;
    let is_inside = all(middle > vec2f(0.0)) && all(middle < vec2f(grid.level.size));
    for (var y = corner.y; is_inside && y < corner.y + {{ SIDE }}.0; y += 1.0) {
        let row_weight = bell((y - middle.y) * per_pixel);
#for x in range(SIDE)
        {
            let pixel = unpack_pixel(pixels[pixel_index(grid.level, vec2f(corner.x + {{ x }}.0, y))]);
            let weight = row_weight * bell((corner.x + {{ x }}.0 - middle.x) * per_pixel);
            let energy = pixel.contrast * pixel.contrast;
            let edge = weight * energy / (energy + HALF_CONTRAST * HALF_CONTRAST);
            let second = times(pixel.turn, pixel.turn);
            low += edge * vec4f(pixel.turn, second);
            high += vec4f(edge * times(second, pixel.turn), edge, weight * pixel.own);
            total += weight;
        }
#endfor
    }
    let norm = 1.0 / (high.z + NOISE * total);
    let channels = array(low * norm - mean[0], vec4f(high.xy * norm, high.zw / total) - mean[1]);
#for half in [0, 1]
    let word{{ half }} = pack_bytes(clamp(channels[{{ half }}], vec4f(-1.0), vec4f(1.0)) * select(0.0, {{ CELL_STEPS }}.0, is_inside));
#endfor
    cells[grid.first + job.thread] = to_pair(vec2u(word0, word1));
}
