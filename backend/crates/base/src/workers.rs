//! Long work, kept off the async threads. Only as much runs at once as the machine has cores.

use std::{
    cell::Cell, future::poll_fn, num::NonZeroUsize, pin::pin, sync::LazyLock, task::Poll,
    thread::available_parallelism,
};

use tokio::sync::Semaphore;

/// One turn for each core, and at least two, so that one long import holds up no other work.
static TURNS: LazyLock<Semaphore> = LazyLock::new(|| {
    let cores = available_parallelism().map_or(1, NonZeroUsize::get);
    Semaphore::new(cores.max(2))
});

thread_local! {
    static HAS_TURN: Cell<bool> = const { Cell::new(false) };
}

/// Marks this thread as one that has a turn, until it is dropped, also by a panic.
struct TurnGuard;

impl TurnGuard {
    fn enter() -> Self {
        HAS_TURN.set(true);
        Self
    }
}

impl Drop for TurnGuard {
    fn drop(&mut self) {
        HAS_TURN.set(false);
    }
}

/// Waits for a turn, and runs `work` while the async tasks go on elsewhere.
pub async fn run<T>(work: impl FnOnce() -> T) -> T {
    // Work that waited for a second turn while it held one could wait for ever.
    if HAS_TURN.get() {
        return work();
    }

    let _turn = TURNS.acquire().await;
    tokio::task::block_in_place(|| {
        let _guard = TurnGuard::enter();
        work()
    })
}

/// Runs each step of `work` as long work. It holds no turn while it waits.
pub async fn aside<F: Future>(work: F) -> F::Output {
    let mut work = pin!(work);

    loop {
        let waker = poll_fn(|context| Poll::Ready(context.waker().clone())).await;
        let step = || work.as_mut().poll(&mut std::task::Context::from_waker(&waker));

        match run(step).await {
            Poll::Ready(output) => return output,
            Poll::Pending => futures_util::pending!(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{
        sync::{
            Arc,
            atomic::{AtomicUsize, Ordering::SeqCst},
            mpsc,
        },
        time::Duration,
    };

    use super::*;

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn other_tasks_go_on_while_work_blocks() {
        let (release, released) = mpsc::channel();
        let (begin, begun) = tokio::sync::oneshot::channel();

        let blocked = tokio::spawn(aside(async move {
            tokio::time::sleep(Duration::from_millis(1)).await;
            begin.send(()).unwrap();
            run(move || released.recv_timeout(Duration::from_secs(60))).await
        }));
        tokio::spawn(async move {
            begun.await.unwrap();
            release.send("from the only async thread").unwrap();
        });

        assert_eq!(blocked.await.unwrap(), Ok("from the only async thread"));
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn no_more_work_runs_at_once_than_there_are_turns() {
        let turns = available_parallelism().unwrap().get().max(2);
        let running = Arc::new(AtomicUsize::new(0));

        let workers = (0..turns * 4).map(|_| {
            let running = running.clone();
            tokio::spawn(run(move || {
                let running_together = running.fetch_add(1, SeqCst) + 1;
                std::thread::sleep(Duration::from_millis(10));
                running.fetch_sub(1, SeqCst);
                running_together
            }))
        });

        for running_together in futures_util::future::join_all(workers).await {
            assert!(running_together.unwrap() <= turns);
        }
    }
}
