// Measures how well each hypothesis explains the photo. A team does one hypothesis, and its members share the points.

#include "points"

// For each hypothesis, five vectors of cues:
//   the silhouette's edges, its clutter, its edges where they stand out from that, and the share outside the image;
//   the likeness to the expected tone inside and outside the silhouette, and likewise that to the object's colours;
//   on the surface: the likeness to the expected tone, that to the object's colours, stray edges, and shading;
//   the texture's correlation, the step in tone across the silhouette, how well it parts the palette from what is
//   outside, and the same where it has edges;
//   the background's edges that end at the silhouette, how far the silhouette's edges all run one way, the inner edges
//   that stand out, and the amount of inner edges that the view has.
@group(0) @binding(5) var<storage, read_write> cues: array<vec4f>;

// The variance of the brightness that noise explains.
const TONE_NOISE = 0.004;
// The share of its line's clutter that an inner edge has by chance.
const CHANCE_SHARE = 0.3;
// The palette is the photo's tones at so many surface points. It serves objects whose colours the mesh does not know.
#set PALETTE = 8

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let index = min(team_index(thread), stage.hypotheses - 1u);
    let pose = hypotheses[index];
    let sight = sight_of(pose, stage.cell_steps.y);

#for k in range(PALETTE)
    let palette{{ k }} = read_pixel(sight.level, place_of(sight, surface_point(sight, {{ k }}u).position)).tone;
#endfor
    var edges = vec4f(0.0);
    var sides = vec4f(0.0);
    var parting = vec4f(0.0);
    // The silhouette's edges by their direction, then the inner edges and their amount.
    var others = vec4f(0.0);
    for (var at = thread.lane % TEAM; at < stage.silhouette_points + stage.inner_points; at += TEAM) {
        let point = edge_point(sight, at);
        let line = read_line(sight, point, true, pose.light.xyz, stage.spread.y);
        let outer = line.inside * f32(at < stage.silhouette_points);
        let inner = line.inside * f32(at >= stage.silhouette_points) * point.weight;
        let salience = line.edge / (line.clutter + 0.1);
        edges += outer * vec4f(line.edge, line.clutter, line.edge * salience, 1.0);
        let expected = point.tone + pose.light.xyz;
        sides += outer * vec4f(likeness(line.before.tone, expected), likeness(line.behind.tone, expected), line.before.own, line.behind.own);
        var known = vec2f(0.0);
#for k in range(PALETTE)
        known += vec2f(likeness(line.before.tone, palette{{ k }}), likeness(line.behind.tone, palette{{ k }})) / {{ PALETTE }}.0;
#endfor
        let parted = (known.x - known.y) / (known.x + known.y + 0.1);
        let ending = max(0.3 - dot(line.behind.turn, line.turn), 0.0) * line.behind.contrast / (line.behind.contrast + HALF_CONTRAST);
        parting += outer * vec4f(ending, 1.0 - likeness(line.before.tone, line.behind.tone), parted, parted * line.edge);
        others += vec4f(outer * line.edge * line.turn, inner * (salience - CHANCE_SHARE), inner);
    }
#for name in ["edges", "sides", "parting", "others"]
    {{ name }} = team_sum(thread, {{ name }}) / f32(stage.silhouette_points);
#endfor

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
        cues[5u * index] = vec4f(edges.xyz, 1.0 - edges.w);
        cues[5u * index + 1u] = sides;
        cues[5u * index + 2u] = vec4f(surface.xy, surface.z / (surface.w + 0.05), shading);
        cues[5u * index + 3u] = vec4f(texture, parting.yzw);
        cues[5u * index + 4u] = vec4f(parting.x, length(others.xy), others.z * inverseSqrt(others.w + 0.02), others.w);
    }
}
