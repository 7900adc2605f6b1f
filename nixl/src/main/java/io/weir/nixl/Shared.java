package io.weir.nixl;

import io.weir.spi.Setting;
import io.weir.spi.Settings;
import java.time.Duration;
import java.util.function.LongSupplier;

/** What the kinds of file have in common within one collector or inspector. */
record Shared(Settings settings, LongSupplier clock, Warnings warnings, TappedNames tapped) {
  Shared(Settings settings, LongSupplier clock) {
    this(settings, clock, new Warnings(clock), new TappedNames());
  }

  long now() {
    return clock.getAsLong();
  }

  long nanos(Setting<Duration> setting) {
    return Setting.nanos(settings.get(setting));
  }
}
