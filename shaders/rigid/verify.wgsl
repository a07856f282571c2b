// Measures how well each hypothesis explains the photo. A team does one hypothesis, and its members share the points.

#include "points"

// For each hypothesis, four vectors of cues:
//   the silhouette's edges, its clutter, the inner edges less their clutter, and the share outside the image;
//   the likeness to the expected tone inside and outside the silhouette, and likewise that to the object's colours;
//   on the surface: the likeness to the expected tone, that to the object's colours, stray edges, and shading;
//   the texture's correlation, the step in tone across the silhouette, its edges with the expected tone inside, and
//   the amount of inner edges that the view has.
@group(0) @binding(5) var<storage, read_write> cues: array<vec4f>;

// The variance of the brightness that noise explains.
const TONE_NOISE = 0.004;

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let index = min(team_index(thread), stage.hypotheses - 1u);
    let pose = hypotheses[index];
    let sight = sight_of(pose, stage.cell_steps.y);

    var edges = vec4f(0.0);
    var sides = vec4f(0.0);
    var others = vec4f(0.0);
    for (var at = thread.lane % TEAM; at < stage.silhouette_points + stage.inner_points; at += TEAM) {
        let point = edge_point(sight, at);
        let line = read_line(sight, point, true, pose.light.xyz, stage.spread.y);
        let outer = line.inside * f32(at < stage.silhouette_points);
        let inner = line.inside * f32(at >= stage.silhouette_points) * point.weight;
        edges += vec4f(outer * line.edge, outer * line.clutter, inner * (line.edge - 0.25 * line.clutter), outer);
        sides += outer * vec4f(line.alike, line.own);
        others += vec4f(0.0, outer * line.step, outer * line.edge * line.alike.x, inner);
    }
    let share = 1.0 / f32(stage.silhouette_points);
    edges = team_sum(thread, edges) * share;
    sides = team_sum(thread, sides) * share;
    others = team_sum(thread, others) * share;

    var surface = vec4f(0.0);
    // Weighted moments of the normal and the brightness that the body's tone leaves, and of both tones.
    var normals = vec4f(0.0);
    var squares = vec4f(0.0);
    var products = vec4f(0.0);
    var lit = vec4f(0.0);
    var seen = vec4f(0.0);
    var body = vec4f(0.0);
    for (var at = thread.lane % TEAM; at < stage.surface_points; at += TEAM) {
        let point = surface_point(sight, at);
        let place = place_of(sight, point.position);
        let pixel = read_pixel(sight.level, place);
        let inside = is_inside(sight.level, place);
        let stray = point.weight * pixel.contrast / (pixel.contrast + 2.0 * HALF_CONTRAST);
        surface += inside * vec4f(likeness(pixel.tone, point.tone + pose.light.xyz), pixel.own, stray, point.weight);

        let rest = pixel.tone - point.tone - pose.light.xyz;
        let weight = inside * sqrt(likeness(rest * vec3f(1.0, 1.0, 0.5), vec3f(0.0))) + 1e-4;
        let n = point.normal;
        normals += weight * vec4f(n, 1.0);
        squares += weight * vec4f(n * n, rest.z * rest.z);
        products += vec4f(weight * n * n.yzx, dot(pixel.tone / TONE_SPREAD, point.tone / TONE_SPREAD));
        lit += weight * rest.z * vec4f(n, 1.0);
        seen += vec4f(pixel.tone / TONE_SPREAD, dot(pixel.tone / TONE_SPREAD, pixel.tone / TONE_SPREAD));
        body += vec4f(point.tone / TONE_SPREAD, dot(point.tone / TONE_SPREAD, point.tone / TONE_SPREAD));
    }
#for name in ["surface", "normals", "squares", "products", "lit", "seen", "body"]
    {{ name }} = team_sum(thread, {{ name }}) / f32(stage.surface_points);
#endfor

    // The share of the brightness's variance that a distant light on these normals explains.
    let mean = normals.xyz / normals.w;
    let level = lit.w / normals.w;
    let own = squares.xyz / normals.w - mean * mean + 0.01;
    let mixed = products.xyz / normals.w - mean * mean.yzx;
    let covariance = mat3x3f(own.x, mixed.x, mixed.z, mixed.x, own.y, mixed.y, mixed.z, mixed.y, own.z);
    let adjugate = mat3x3f(cross(covariance[1], covariance[2]), cross(covariance[2], covariance[0]), cross(covariance[0], covariance[1]));
    let slope = lit.xyz / normals.w - mean * level;
    let explained = dot(slope, adjugate * slope) / dot(covariance[0], adjugate[0]);
    let shading = explained / (max(squares.w / normals.w - level * level, 0.0) + TONE_NOISE) - 3.0 / f32(stage.surface_points);

    let spreads = max(vec2f(seen.w - dot(seen.xyz, seen.xyz), body.w - dot(body.xyz, body.xyz)), vec2f(0.0)) + 0.2;
    let texture = (products.w - dot(seen.xyz, body.xyz)) * inverseSqrt(spreads.x * spreads.y);
    if thread.lane % TEAM == 0u && team_index(thread) == index {
        cues[4u * index] = vec4f(edges.xyz, 1.0 - edges.w);
        cues[4u * index + 1u] = sides;
        cues[4u * index + 2u] = vec4f(surface.xy, surface.z / (surface.w + 0.05), shading);
        cues[4u * index + 3u] = vec4f(texture, others.yzw);
    }
}
