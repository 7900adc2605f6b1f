package io.weir.collector.kind;

import io.weir.core.CoreSettings;
import io.weir.core.TransferFeed;
import io.weir.spi.Labels;
import io.weir.spi.Problems;
import io.weir.spi.Setting;
import io.weir.spi.Settings;
import io.weir.spi.Snapshot;
import java.util.function.LongSupplier;

/** What the kinds of file have in common within one collector. */
public record CollectorContext(
    Settings settings,
    LongSupplier clock,
    Labels labels,
    long startEpochNanos,
    long graceNanos,
    long idleNanos,
    Problems problems,
    SkippedFiles skipped,
    TappedNames tapped,
    TransferFeed feed) {
  public CollectorContext(Settings settings, LongSupplier clock) {
    this(
        settings,
        clock,
        CoreSettings.labels(settings),
        Snapshot.now(),
        Setting.nanos(settings.get(CollectorSettings.GRACE)),
        Setting.nanos(settings.get(CollectorSettings.IDLE_TTL)),
        new Problems("io.weir.collector"),
        new SkippedFiles(clock.getAsLong()),
        new TappedNames(),
        new TransferFeed(settings));
  }

  public long now() {
    return clock.getAsLong();
  }
}
