use std::thread;
use std::time::Duration;

use kiln::{Result, Runtime, Status};

use crate::{negate, vector};

#[test]
fn threads_share_a_model_and_hand_on_contexts_and_results() -> Result<()> {
    let model = &negate(&Runtime::new()?)?;
    let run = |number: f32| {
        let mut context = model.context()?;
        let outputs = context.run(&[vector(&[number; 64])])?;
        Result::Ok((context, outputs))
    };
    let results = thread::scope(|scope| {
        [1.0, 2.0, 3.0].map(|number| scope.spawn(move || run(number))).map(|thread| thread.join().unwrap())
    });
    for (result, number) in results.into_iter().zip([1.0f32, 2.0, 3.0]) {
        let (mut context, outputs) = result?;
        assert_eq!(context.run(&[outputs[0].view()])?[0].as_slice::<f32>()?, [number; 64]);
    }
    Ok(())
}

#[test]
fn another_thread_cancels_runs_until_the_context_resumes() -> Result<()> {
    let mut context = negate(&Runtime::new()?)?.context()?;
    let x = [vector(&[1.0; 1000])];
    let canceller = context.canceller();
    let copy = canceller.clone();
    thread::spawn(move || {
        thread::sleep(Duration::from_millis(20));
        copy.cancel();
    });
    let error = std::iter::repeat_with(|| context.run(&x)).find_map(Result::err).unwrap();
    assert_eq!(error.status(), Status::Cancelled);
    assert_eq!(context.run(&x).unwrap_err().status(), Status::Cancelled);

    context.resume();
    assert_eq!(context.run(&x)?[0].as_slice::<f32>()?, [-1.0; 1000]);
    drop(context);
    canceller.cancel();
    Ok(())
}
