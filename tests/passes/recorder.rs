use pollster::block_on;

use super::limited;
use super::support::gpu;
use crate::Error;
use crate::gpu::{Recorder, Scratch};

#[test]
fn uploads_and_copies_run_in_the_order_of_their_recording() {
    let (recorder, scratch) = (&mut Recorder::new(&gpu()), Scratch::Products);
    let first = recorder.gpu.buffer(8).unwrap();
    recorder.reserve(scratch, 8).unwrap();
    recorder.upload(&[1, 2, 3, 4, 5, 6, 7, 8], scratch, 0).unwrap();
    recorder.copy(scratch, 0..8, &first, 0);
    recorder.upload(&[9; 4], scratch, 4).unwrap();
    let download = recorder.download([((&first).into(), 0..8), (scratch.into(), 0..8)]).unwrap();
    recorder.clear(scratch, 0..8);
    recorder.submit().unwrap();
    assert_eq!(
        block_on(download.read(|both| both.concat())).unwrap(),
        [1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3, 4, 9, 9, 9, 9]
    );
}

#[test]
fn a_scratch_buffer_keeps_its_content_when_it_grows() {
    let (recorder, scratch) = (&mut Recorder::new(&limited(16 << 20)), Scratch::Products);
    recorder.reserve(scratch, 4).unwrap();
    recorder.upload(&7u32.to_ne_bytes(), scratch, 0).unwrap();
    recorder.submit().unwrap();
    assert!(matches!(recorder.reserve(scratch, 17 << 20), Err(Error::Limit { .. })));
    recorder.reserve(scratch, 16 << 20).unwrap();
    assert_eq!(recorder.download_start(scratch, 16 << 20).unwrap().wait::<u32>().unwrap()[..2], [7, 0]);
}

#[test]
fn refused_work_is_an_error_and_the_recorder_goes_on() {
    let recorder = &mut Recorder::new(&gpu());
    let small = recorder.filled(&[3u32]).unwrap();
    recorder.submit().unwrap();
    assert!(matches!(recorder.download_start(&small, 4096), Err(Error::Device(_))));
    assert_eq!(recorder.download_start(&small, 4).unwrap().wait::<u32>().unwrap(), [3]);
}
