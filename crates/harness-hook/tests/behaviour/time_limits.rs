use std::future::{Ready, pending, ready};
use std::time::Duration;

use harness_hook::{FailureKind, Operation::ToolCall, Runner, Set};
use tokio::time::{Instant, sleep};

use crate::support::{Trail, failure, guarded, runner, tool_call};

const LIMIT: Duration = Duration::from_secs(30);

#[tokio::test(start_paused = true)]
async fn on_tokio_a_guard_that_never_answers_fails_at_the_limit() {
    let trail = Trail::default();
    let hooks =
        limited(guarded().guard_async(ToolCall, |_| pending()).around_all(trail.observer("a")));
    let start = Instant::now();
    let blocked = hooks.begin(&tool_call()).await.unwrap_err();
    assert_eq!(start.elapsed(), LIMIT);
    assert_eq!(blocked.to_string(), "guard 0 of tool_call timed out");
    assert_eq!(trail.take(), ["a begins", "a failed"]);
}

#[tokio::test(start_paused = true)]
async fn on_tokio_each_guard_has_the_whole_limit_and_the_operation_has_none() {
    let slow = |_| async {
        sleep(LIMIT - Duration::from_secs(1)).await;
        Ok(())
    };
    let hooks = limited(guarded().guard_async(ToolCall, slow).guard_async(ToolCall, slow));
    let operation = async {
        sleep(LIMIT * 10).await;
        Ok::<_, ()>("done")
    };
    assert_eq!(hooks.run(&tool_call(), operation).await.unwrap(), Ok("done"));
}

#[test]
fn an_answer_that_ties_with_the_timer_is_late() {
    let hooks = runner(passing()).with_guard_timer(|| ready(()));
    assert_eq!(kind_of_failure(&hooks), FailureKind::TimedOut);
}

#[test]
fn a_timer_that_panics_blocks() {
    let on_start = runner(passing()).with_guard_timer(|| -> Ready<()> { panic!("no runtime") });
    let on_poll = runner(passing()).with_guard_timer(|| async { panic!("no runtime") });
    assert_eq!(kind_of_failure(&on_start), FailureKind::Panic);
    assert_eq!(kind_of_failure(&on_poll), FailureKind::Panic);
}

fn limited(set: Set) -> Runner {
    runner(set).with_guard_timer(|| sleep(LIMIT))
}

fn passing() -> Set {
    guarded().guard_async(ToolCall, |_| ready(Ok(())))
}

fn kind_of_failure(hooks: &Runner) -> FailureKind {
    failure(Trail::default().run(hooks, &tool_call()).unwrap_err()).kind()
}
