// Moves each hypothesis until the body's edges lie on the photo's, by damped Gauss-Newton steps. A team does one
// hypothesis, and its members share the points.
// The unknowns are a turn about the object's centre and a shift, both in the camera's frame.

#include "points"

#set ENTRIES = [(0,0), (1,0), (1,1), (2,0), (2,1), (2,2), (3,0), (3,1), (3,2), (3,3), (4,0), (4,1), (4,2), (4,3), (4,4), (5,0), (5,1), (5,2), (5,3), (5,4), (5,5)]

// The weight of a line's edges at which it counts half.
const HALF_EVIDENCE = 0.02;
// In steps, squared: the least variance of an edge's place.
const EDGE_VARIANCE = 1.0;
// Neighbouring lines err together, so all count as this many.
const INDEPENDENT_LINES = 48.0;
// What one step is expected to change: in radians, in diagonals across the line of sight, and as a share of the distance.
const TURN = 0.25;
const SHIFT = 0.1;
const APPROACH = 0.06;
// The surface points that the light is estimated from.
const LIGHT_POINTS = 16u;

// The lower triangle of the normal equations, and then their right side.
alias Sums = array<vec4f, 7>;

// One step of mean shift. At first, the pixels that have the object's colours count most.
fn estimate_light(thread: Thread, sight: Sight, light: vec4f) -> vec4f {
    var sum = vec4f(0.0);
    for (var index = thread.lane % TEAM; index < LIGHT_POINTS; index += TEAM) {
        let point = surface_point(sight, index);
        let pixel = read_pixel(sight.level, place_of(sight, point.position));
        let alike = select(1.0, likeness(pixel.tone, point.tone + light.xyz), light.w > 0.0);
        sum += (alike + 1e-3) * (pixel.own + 0.05) * vec4f(pixel.tone - point.tone, 1.0);
    }
    sum = team_sum(thread, sum);
    return sum / sum.w;
}

// By Cholesky's factors, into the turn and the shift.
fn solve(sums: Sums, translation: vec3f) -> mat2x3f {
    let ray = normalize(translation);
    let looser = 1.0 / (APPROACH * APPROACH * dot(translation, translation)) - 1.0 / (SHIFT * SHIFT);
#for i, j in ENTRIES
    let rest{{ i }}{{ j }} = sums[{{ loop.index0 // 4 }}][{{ loop.index0 % 4 }}]
#if i == j
        + 1.0 / ({{ "TURN * TURN" if i < 3 else "SHIFT * SHIFT" }})
#endif
#if j >= 3
        + looser * ray[{{ i - 3 }}] * ray[{{ j - 3 }}]
#endif
        {% for k in range(j) %} - l{{ i }}{{ k }} * l{{ j }}{{ k }}{% endfor %};
#if i == j
    let inverse{{ i }} = inverseSqrt(max(rest{{ i }}{{ j }}, 1e-6));
#else
    let l{{ i }}{{ j }} = rest{{ i }}{{ j }} * inverse{{ j }};
#endif
#endfor
#for i in range(6)
    let y{{ i }} = (sums[{{ (21 + i) // 4 }}][{{ (21 + i) % 4 }}]{% for k in range(i) %} - l{{ i }}{{ k }} * y{{ k }}{% endfor %}) * inverse{{ i }};
#endfor
#for i in range(5, -1, -1)
    let x{{ i }} = (y{{ i }}{% for k in range(i + 1, 6) %} - l{{ k }}{{ i }} * x{{ k }}{% endfor %}) * inverse{{ i }};
#endfor
    return mat2x3f(x0, x1, x2, x3, x4, x5);
}

fn normal_equations(thread: Thread, sight: Sight, light: vec3f, spread: f32) -> Sums {
    var sums = Sums();
    for (var index = thread.lane % TEAM; index < stage.silhouette_points + stage.inner_points; index += TEAM) {
        let point = edge_point(sight, index);
        let line = read_line(sight, point, index < stage.silhouette_points, light, spread);
        let mean = line.moments.yz / (line.moments.x + 1e-9);
        let evidence = line.inside * point.weight * line.moments.x / (line.moments.x + HALF_EVIDENCE);
        let weight = evidence / (EDGE_VARIANCE + max(mean.y - mean.x * mean.x, 0.0)) * INDEPENDENT_LINES / f32(stage.silhouette_points);
        let shift = line.normal * line.steps;
        let turn = cross(point.position - sight.translation, shift);
        let slopes = array(turn.x, turn.y, turn.z, shift.x, shift.y, shift.z);
#for i, j in ENTRIES
        sums[{{ loop.index0 // 4 }}][{{ loop.index0 % 4 }}] += weight * slopes[{{ i }}] * slopes[{{ j }}];
#endfor
#for i in range(6)
        sums[{{ (21 + i) // 4 }}][{{ (21 + i) % 4 }}] += weight * slopes[{{ i }}] * mean.x;
#endfor
    }
    return Sums({% for k in range(7) %}team_sum(thread, sums[{{ k }}]), {% endfor %});
}

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    // Spare teams repeat the last hypothesis, since all threads must reach the barriers.
    let index = min(team_index(thread), stage.hypotheses - 1u);
    var pose = hypotheses[index];
    for (var iteration = 0u; iteration < stage.iterations; iteration++) {
        let progress = f32(iteration) / max(f32(stage.iterations) - 1.0, 1.0);
        let sight = sight_of(pose, mix(stage.cell_steps.x, stage.cell_steps.y, progress));
        pose.light = estimate_light(thread, sight, pose.light);
        let sums = normal_equations(thread, sight, pose.light.xyz, mix(stage.spread.x, stage.spread.y, progress));
        let change = solve(sums, sight.translation);
        let half = 0.5 * change[0];
        let turned = vec4f(pose.rotation.w * half + cross(half, pose.rotation.xyz), -dot(half, pose.rotation.xyz));
        pose.rotation = normalize(pose.rotation + turned);
        pose.translation += vec4f(change[1], 0.0);
    }
    if thread.lane % TEAM == 0u && team_index(thread) == index {
        hypotheses[index] = pose;
    }
}
