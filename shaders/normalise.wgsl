// Turns histograms into the features of a cell. A thread does one cell.
// Features are stored as 16-bit fractions of 1. The last channel, which marks the padding, is 0 in every stored cell.

alias Task = NormaliseTask;
#include "tasks"
#include "pair"

@group(0) @binding(2) var<storage> histograms: array<Pair>;
@group(0) @binding(3) var<storage> energies: array<f32>;
@group(0) @binding(4) var<storage, read_write> cells: array<Pair>;

fn three_energies(cell: i32) -> vec3f {
    return vec3f({% for dx in [-1, 0, 1] %}energies[cell + {{ dx }}], {% endfor %});
}

fn half_sum(values: vec4f) -> f32 {
    return 0.5 * ((values.x + values.y) + (values.z + values.w));
}

fn fractions(low: f32, high: f32) -> u32 {
    return nearest(low * 65535.0) | (nearest(high * 65535.0) << 16u);
}

@compute @workgroup_size(LANES)
fn main(thread: Thread) {
    let job = find_job(thread);
    let task = tasks[job.task];
    let at = block_corner(job.thread, task.size.x, vec2i(1));
    if at.y >= task.size.y {
        return;
    }
    // Histograms have one more cell on each side.
    let stride = task.size.x + 2;
    let local = (at.y + 1) * stride + at.x + 1;
    let centre = task.first_energy + local;
    let middle = three_energies(centre);
    let up = three_energies(centre - stride) + middle;
    let down = three_energies(centre + stride) + middle;
    let blocks = vec4f(down.y + down.z, up.y + up.z, down.x + down.y, up.x + up.y);
    let norms = inverseSqrt(blocks + 0.0001) * (sqrt(middle.y) / {{ BIN_STEPS }}.0);
#for k in range(6)
    let triple{{ k }} = unpack_triple(histograms[task.first_histogram + {{ k }} * stride * (task.size.y + 2) + local]);
#endfor

    var features: array<f32, {{ CHANNELS }}>;
    var texture = vec4f(0.0);
#for o in range(9)
    {
        let bins = vec2f(triple{{ o // 3 }}[{{ o % 3 }}], triple{{ o // 3 + 3 }}[{{ o % 3 }}]);
        let forward = min(bins.x * norms, vec4f(0.2));
        let backward = min(bins.y * norms, vec4f(0.2));
        features[{{ o }}] = half_sum(forward);
        features[{{ o + 9 }}] = half_sum(backward);
        features[{{ o + 18 }}] = half_sum(min((bins.x + bins.y) * norms, vec4f(0.2)));
        texture += forward + backward;
    }
#endfor
#for k in range(4)
    features[{{ 27 + k }}] = 0.2357 * texture[{{ k }}];
#endfor

    let cell = {{ CHANNELS // 4 }} * (task.first_cell + job.thread);
#for c in range(0, CHANNELS, 4)
    cells[cell + {{ c // 4 }}] = to_pair(vec2u(
        fractions(features[{{ c }}], features[{{ c + 1 }}]),
        fractions(features[{{ c + 2 }}], features[{{ c + 3 }}]),
    ));
#endfor
}
