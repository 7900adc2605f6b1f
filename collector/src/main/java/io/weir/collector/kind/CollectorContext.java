package io.weir.collector.kind;

import io.weir.core.TransferFeed;
import io.weir.spi.Problems;
import io.weir.spi.Setting;
import io.weir.spi.Settings;
import java.time.Duration;
import java.util.function.LongSupplier;

/** What the kinds of file have in common within one collector. */
public record CollectorContext(
    Settings settings,
    LongSupplier clock,
    Problems problems,
    SkippedFiles skipped,
    TappedNames tapped,
    TransferFeed feed) {
  public CollectorContext(Settings settings, LongSupplier clock) {
    this(
        settings,
        clock,
        new Problems("io.weir.collector"),
        new SkippedFiles(clock.getAsLong()),
        new TappedNames(),
        new TransferFeed(settings));
  }

  public long now() {
    return clock.getAsLong();
  }

  public long nanos(Setting<Duration> setting) {
    return Setting.nanos(settings.get(setting));
  }
}
