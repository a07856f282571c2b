// Warps a photo so that control points go to their new places. A thread makes four pixels, which are three words.
// The flow between control points is their mean, weighted steeply by the inverse distance. A pixel stays as it
// is unless it, or its source, lies in the object's convex polygon.

#include "grid"

@group(0) @binding(0) var<uniform> band: WarpBand;
@group(0) @binding(1) var<storage> controls: array<Control>;
@group(0) @binding(2) var<storage> photo: array<u32>;
// For each side of the polygon: its outward normal and its offset, in widths of the fade.
@group(0) @binding(3) var<storage> sides: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> warped: array<u32>;

fn pixel(at: vec2i) -> vec3f {
    let inside = clamp(at, vec2i(0), band.size - 1);
    let first = vec3u(3u * u32(inside.y * band.size.x + inside.x)) + vec3u(0u, 1u, 2u);
    let words = vec3u(photo[first.x >> 2u], photo[first.y >> 2u], photo[first.z >> 2u]);
    return vec3f((words >> ((first & vec3u(3u)) * 8u)) & vec3u(255u));
}

fn colour(at: vec2f) -> vec3f {
    let corner = vec2i(floor(at - 0.5));
    let share = fract(at - 0.5);
    let top = mix(pixel(corner), pixel(corner + vec2i(1, 0)), share.x);
    return mix(top, mix(pixel(corner + vec2i(0, 1)), pixel(corner + 1), share.x), share.y);
}

fn composed(at: vec2f, flow: vec2f) -> vec3u {
    var outside = vec2f(0.0);
    for (var index = 0u; index < arrayLength(&sides); index++) {
        outside = max(outside, vec2f(dot(sides[index].xy, at), dot(sides[index].xy, at + flow)) - sides[index].z);
    }
    return vec3u(mix(colour(at + flow), pixel(vec2i(at)), min(min(outside.x, outside.y), 1.0)) + 0.5);
}

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let group = band.first_group + i32(thread_index(thread));
    if 4 * group >= band.size.x * band.size.y {
        return;
    }
    let pixels = 4 * group + vec4i(0, 1, 2, 3);
    let x = vec4f(pixels % band.size.x) + 0.5;
    let y = vec4f(pixels / band.size.x) + 0.5;
    var total = vec4f(1e-30);
    var flow_x = vec4f(0.0);
    var flow_y = vec4f(0.0);
    for (var index = 0u; index < arrayLength(&controls); index++) {
        let control = controls[index];
        let across = (x - control.place.x) / band.softness;
        let down = (y - control.place.y) / band.softness;
        let nearness = 1.0 / (1.0 + across * across + down * down);
        let weight = control.weight * nearness * nearness * nearness;
        total += weight;
        flow_x += weight * control.flow.x;
        flow_y += weight * control.flow.y;
    }
#for i in range(4)
    let c{{ i }} = composed(vec2f(x[{{ i }}], y[{{ i }}]), vec2f(flow_x[{{ i }}], flow_y[{{ i }}]) / total[{{ i }}]);
#endfor
    warped[3 * group] = c0.r | (c0.g << 8u) | (c0.b << 16u) | (c1.r << 24u);
    warped[3 * group + 1] = c1.g | (c1.b << 8u) | (c2.r << 16u) | (c2.g << 24u);
    warped[3 * group + 2] = c2.b | (c3.r << 8u) | (c3.g << 16u) | (c3.b << 24u);
}
