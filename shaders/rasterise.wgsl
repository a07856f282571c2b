// Draws triangles into the depth buffer, which has 2x2 samples a pixel. A layer is one band of rows of one view.
// A thread projects one triangle, and fills it if it is small or thin. The workgroup then fills the others together.
// On a software adapter barriers cost more than that gains, and only the bands divide a triangle.
// Bands bound a thread's work. Both sides of a triangle are drawn.
// In variant 1, a piece is a single triangle, and its number takes all the bits below the depth.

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

// Corners are x and y in samples, and the inverse of the depth.
struct Projected {
    top: vec3f,
    first_row: i32,
    middle: vec3f,
    last_row: i32,
    bottom: vec3f,
    surface: u32,
}

var<workgroup> large: array<Projected, LANES>;
var<workgroup> large_count: atomic<u32>;

fn project(view: ViewEntry, triangle: Triangle, band_top: i32) -> Projected {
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

#if variant == 1
    let surface = triangle.piece;
#else
    let perpendicular = cross(seen1 - seen0, seen2 - seen0);
    let surface = surface_bits(perpendicular * inverseSqrt(max(dot(perpendicular, perpendicular), 1e-36)), triangle.piece);
#endif
    let last_row = min(round_down(bottom.y - 0.5), min(band_top + batch.band_rows, 2 * view.size.y) - 1);
    return Projected(top, max(round_down(top.y + 0.5), band_top), middle, last_row, bottom, surface);
}

// Whether its rows are wide enough and many enough to keep a workgroup busy.
fn is_large(shape: Projected) -> bool {
    let width = abs(crossing(shape.top, shape.bottom, shape.middle.y).x - shape.middle.x);
    return width >= 16.0 && width * f32(shape.last_row - shape.first_row + 1) >= f32(4u * LANES);
}

// Draws every `step`-th sample on each axis, from the `first` one in each row and among the rows.
fn fill(view: ViewEntry, shape: Projected, first: vec2i, step: vec2i) {
    for (var y = shape.first_row + first.y; y <= shape.last_row; y += step.y) {
        let height = f32(y) + 0.5;
        let is_upper = height < shape.middle.y;
        let long_side = crossing(shape.top, shape.bottom, height);
        let short_side = crossing(select(shape.middle, shape.top, is_upper), select(shape.bottom, shape.middle, is_upper), height);
        let left = select(long_side, short_side, short_side.x < long_side.x);
        let right = select(short_side, long_side, short_side.x < long_side.x);
        let per_sample = 1.0 / max(right.x - left.x, 1e-6);
        let last = min(round_down(right.x - 0.5 + OVERLAP), 2 * view.size.x - 1);
        for (var x = max(round_down(left.x + 0.5 - OVERLAP), 0) + first.x; x <= last; x += step.x) {
            let depth = 1.0 / mix(left.y, right.y, saturate((f32(x) + 0.5 - left.x) * per_sample)) - view.ahead.w;
            atomicMax(&samples[view.first_sample + 2 * y * view.size.x + x], depth_bits(depth) | shape.surface);
        }
    }
}

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let band = batch.first_band + thread.group.z;
    let view = views[band / batch.bands];
    let band_top = i32(band % batch.bands) * batch.band_rows;
#if shared_units
    if thread.lane == 0u {
        atomicStore(&large_count, 0u);
    }
    workgroupBarrier();
#endif
    let index = thread_index(thread);
    if index < batch.triangles && band_top < 2 * view.size.y {
        let shape = project(view, triangles[index], band_top);
#if shared_units
        if is_large(shape) {
            large[atomicAdd(&large_count, 1u)] = shape;
        } else {
            fill(view, shape, vec2i(0), vec2i(1));
        }
#else
        fill(view, shape, vec2i(0), vec2i(1));
#endif
    }
#if shared_units
    workgroupBarrier();
    let count = atomicLoad(&large_count);
    for (var next = 0u; next < count; next++) {
        fill(view, large[next], vec2i(vec2u(thread.lane % 8u, thread.lane / 8u)), vec2i(8, i32(LANES / 8u)));
    }
#endif
}
