package io.weir.core;

import io.weir.spi.Labels;
import java.util.Map;
import java.util.function.LongSupplier;
import org.jspecify.annotations.NullMarked;

/** Makes the smallest pipelines, with no thread of their own. */
@NullMarked
final class Pipelines {
  static final Configuration SMALL =
      Configuration.of(Map.of()).with("lane.capacity", "2").with("histogram.buckets.us", "1");

  private Pipelines() {}

  static Pipeline start(Configuration settings, LongSupplier clock) {
    return new Pipeline(
        settings,
        ExporterHost.newProblems(),
        Labels.EMPTY,
        (backend, address) -> address,
        clock,
        true);
  }
}
