package io.weir.nixl;

import io.weir.core.Totals;
import io.weir.spi.EventType;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Setting;
import io.weir.spi.Settings;
import io.weir.spi.Snapshot;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/** What the kinds of file have in common within one collector or inspector. */
record Shared(Settings settings, LongSupplier clock, Warnings warnings, TappedNames tapped) {
  Shared(Settings settings, LongSupplier clock) {
    this(settings, clock, new Warnings(clock), new TappedNames());
  }

  long now() {
    return clock.getAsLong();
  }

  /** Returns the events that {@code enabled.metrics} lets through the core's own totals. */
  Set<EventType> enabledEvents() {
    Set<EventType> enabled = EnumSet.noneOf(EventType.class);
    Supplier<Totals> factory = Totals.factory(settings);
    for (EventType event : EventType.values()) {
      Totals totals = factory.get();
      totals.add(event, 1);
      Snapshot.Builder snapshot = Snapshot.builder();
      totals.appendTo(snapshot, Labels.EMPTY, 0);
      if (snapshot.build().sum(Metrics.counterOf(event)) > 0) {
        enabled.add(event);
      }
    }
    return enabled;
  }

  long nanos(Setting<Duration> setting) {
    return Setting.nanos(settings.get(setting));
  }
}
