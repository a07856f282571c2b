// Draws triangles into the depth buffer, which has 2x2 samples a pixel. A thread does one triangle, row by row, and a
// layer is one band of rows of one view. Bands bound a thread's work. Both sides of a triangle are drawn.

#include "grid"
#include "pair"
#include "fragment"

struct Triangle {
    corners: array<f32, 9>,
    piece: u32,
}

@group(0) @binding(0) var<uniform> batch: RasterBatch;
@group(0) @binding(1) var<storage> views: array<ViewEntry>;
@group(0) @binding(2) var<storage> triangles: array<Triangle>;
@group(0) @binding(3) var<storage, read_write> samples: array<atomic<u32>>;

// Closes the cracks that rounding would leave between triangles, in samples.
const OVERLAP = 0.002;

fn round_down(value: f32) -> i32 {
    return i32(nearest(floor(clamp(value, -1.0, 65536.0)) + 1.0)) - 1;
}

// Where the edge from `top` down to `bottom` crosses height `y`: its x, and the inverse of its depth.
fn crossing(top: vec3f, bottom: vec3f, y: f32) -> vec2f {
    return mix(top.xz, bottom.xz, saturate((y - top.y) / max(bottom.y - top.y, 1e-9)));
}

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let band = batch.first_band + thread.group.z;
    let view = views[band / batch.bands];
    let band_top = i32(band % batch.bands) * batch.band_rows;
    let size = 2 * view.size;
    let index = thread_index(thread);
    if index >= batch.triangles || band_top >= size.y {
        return;
    }
    let triangle = triangles[index];
#for k in range(3)
    let point{{ k }} = vec4f({% for i in range(3) %}triangle.corners[{{ 3 * k + i }}], {% endfor %}1.0);
    let seen{{ k }} = vec3f(dot(view.right, point{{ k }}), dot(view.down, point{{ k }}), dot(view.ahead, point{{ k }}));
    let corner{{ k }} = vec3f(2.0 * (view.principal + seen{{ k }}.xy * (view.focal / seen{{ k }}.z)), 1.0 / seen{{ k }}.z);
#endfor
    let in_order = corner0.y <= corner1.y;
    let upper = select(corner1, corner0, in_order);
    let lower = select(corner0, corner1, in_order);
    let top = select(upper, corner2, corner2.y < upper.y);
    let bottom = select(lower, corner2, corner2.y > lower.y);
    let middle = select(select(corner2, lower, corner2.y > lower.y), upper, corner2.y < upper.y);

    let perpendicular = cross(seen1 - seen0, seen2 - seen0);
    let surface = surface_bits(perpendicular * inverseSqrt(max(dot(perpendicular, perpendicular), 1e-36)), triangle.piece);
    let last_row = min(round_down(bottom.y - 0.5), min(band_top + batch.band_rows, size.y) - 1);
    for (var y = max(round_down(top.y + 0.5), band_top); y <= last_row; y++) {
        let height = f32(y) + 0.5;
        let is_upper = height < middle.y;
        let long_side = crossing(top, bottom, height);
        let short_side = crossing(select(middle, top, is_upper), select(bottom, middle, is_upper), height);
        let left = select(long_side, short_side, short_side.x < long_side.x);
        let right = select(short_side, long_side, short_side.x < long_side.x);
        let per_sample = 1.0 / max(right.x - left.x, 1e-6);
        let last = min(round_down(right.x - 0.5 + OVERLAP), size.x - 1);
        for (var x = max(round_down(left.x + 0.5 - OVERLAP), 0); x <= last; x++) {
            let depth = 1.0 / mix(left.y, right.y, saturate((f32(x) + 0.5 - left.x) * per_sample)) - view.ahead.w;
            atomicMax(&samples[view.first_sample + y * size.x + x], depth_bits(depth) | surface);
        }
    }
}
