//! The thread that waits for the GPU, so that no future has to.

use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::thread::JoinHandle;

use futures_channel::oneshot;
use wgpu::wgt::PollType;

use super::locked;
use crate::{Error, Result};

/// A submission, or none for work that is done already, and whom to tell once its callbacks have run.
type Request = (Option<u64>, oneshot::Sender<()>);

#[derive(Debug)]
pub(super) struct Waiter {
    device: wgpu::Device,
    loss: Arc<OnceLock<String>>,
    /// It starts with the first request.
    thread: Mutex<Option<(mpsc::Sender<Request>, JoinHandle<()>)>>,
}

impl Waiter {
    /// A wait that fails leaves its cause in `loss`.
    pub fn new(device: &wgpu::Device, loss: Arc<OnceLock<String>>) -> Self {
        Self { device: device.clone(), loss, thread: Mutex::default() }
    }

    /// Resolves once the work submitted so far is done, or the device is lost.
    pub fn work_done(&self, queue: &wgpu::Queue) -> Result<oneshot::Receiver<()>> {
        // `wgpu::Device::poll` panics on a lost device, past all error scopes. The layer below returns the error, and
        // this call is the one that tells that layer's number for the last submission.
        let submission = queue.as_core().ok_or_else(not_native)?.on_submitted_work_done(Box::new(|| ()));
        let mut thread = locked(&self.thread);
        let (requests, _) = match &mut *thread {
            Some(running) => running,
            none => none.insert(self.start()?),
        };
        let (sender, receiver) = oneshot::channel();
        requests.send((submission, sender)).map_err(Error::device)?;
        Ok(receiver)
    }

    fn start(&self) -> Result<(mpsc::Sender<Request>, JoinHandle<()>)> {
        let (device, loss) = (self.device.as_core().ok_or_else(not_native)?, self.loss.clone());
        let (sender, requests) = mpsc::channel::<Request>();
        let serve = move || {
            for (submission_index, done) in requests {
                let wait =
                    submission_index.map_or(PollType::Poll, |_| PollType::Wait { submission_index, timeout: None });
                if let Err(error) = device.poll(wait) {
                    loss.get_or_init(|| error.to_string());
                }
                // The future may have been dropped.
                let _ = done.send(());
            }
        };
        Ok((sender, std::thread::Builder::new().name("dpm3d-gpu".into()).spawn(serve).map_err(Error::device)?))
    }
}

impl Drop for Waiter {
    /// The thread must not be inside the driver when the process unloads it.
    fn drop(&mut self) {
        let Some((requests, thread)) = locked(&self.thread).take() else { return };
        drop(requests);
        // Waking a task can drop it, and with it the last `Gpu`, on the thread itself.
        if thread.thread().id() != std::thread::current().id() {
            let _ = thread.join();
        }
    }
}

fn not_native() -> Error {
    Error::device("its backend is not Vulkan, Metal or DirectX 12")
}
