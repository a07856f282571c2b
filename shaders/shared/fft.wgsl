// The 16-point discrete Fourier transform, on complex numbers held as vec2f.
//
// A real 16x16 tile has 130 distinct frequencies (kx, ky). They are numbered:
//   0..9     kx = 0, ky = 0..9
//   9..18    kx = 8, ky = 0..9
//   18..130  kx = 1..8, ky = 0..16, with ky running fastest

const FREQUENCIES = 130u;
// Tiles are stored in blocks of this many, side by side, so that neighbouring threads touch neighbouring words.
const BLOCK = 8u;

alias Line = array<vec2f, 16>;

fn times_i(z: vec2f) -> vec2f {
    return vec2f(-z.y, z.x);
}

fn conjugate(z: vec2f) -> vec2f {
    return vec2f(z.x, -z.y);
}

fn rotate(z: vec2f, cosine: f32, sine: f32) -> vec2f {
    return z * cosine - times_i(z) * sine;
}

fn fft4(a: vec2f, b: vec2f, c: vec2f, d: vec2f) -> array<vec2f, 4> {
    let turned = times_i(b - d);
    return array((a + c) + (b + d), (a - c) - turned, (a + c) - (b + d), (a - c) + turned);
}

fn fft16(x: Line) -> Line {
    const C = 0.9238795325;
    const S = 0.3826834324;
    const R = 0.7071067812;
#for n in range(4)
    let a{{ n }} = fft4(x[{{ n }}], x[{{ n + 4 }}], x[{{ n + 8 }}], x[{{ n + 12 }}]);
#endfor
    let b0 = fft4(a0[0], a1[0], a2[0], a3[0]);
    let b1 = fft4(a0[1], rotate(a1[1], C, S), rotate(a2[1], R, R), rotate(a3[1], S, C));
    let b2 = fft4(a0[2], rotate(a1[2], R, R), -times_i(a2[2]), rotate(a3[2], -R, R));
    let b3 = fft4(a0[3], rotate(a1[3], S, C), rotate(a2[3], -R, R), rotate(a3[3], -C, -S));
    return Line({% for k in range(16) %}b{{ k % 4 }}[{{ k // 4 }}], {% endfor %});
}
