package io.weir.core;

import io.weir.core.internal.declared.CounterSum;

/** One series of a counter that the host has {@linkplain Telemetry#counter declared}. */
public final class Counter {
  private final Pipeline pipeline;
  private final CounterSum series;

  Counter(Pipeline pipeline, CounterSum series) {
    this.pipeline = pipeline;
    this.series = series;
  }

  /**
   * Adds an amount, from any thread, without blocking or throwing. A negative one is left out and
   * counted as rejected.
   */
  public void add(long amount) {
    if (amount < 0) {
      pipeline.reject();
    } else {
      series.add(amount);
    }
  }
}
