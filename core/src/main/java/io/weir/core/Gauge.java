package io.weir.core;

/** One series of a gauge that the host has {@linkplain Telemetry#gauge declared}. */
public final class Gauge implements AutoCloseable {
  private final Runnable unbind;

  Gauge(Runnable unbind) {
    this.unbind = unbind;
  }

  /** Removes the series, unless it has been bound again since. */
  @Override
  public void close() {
    unbind.run();
  }
}
