package io.weir.core;

import io.weir.spi.Descriptor;
import io.weir.spi.Labels;
import io.weir.spi.Snapshot;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

/** Agents that see nothing of the environment in which the tests run. */
final class Agents {
  private Agents() {}

  static Telemetry.Builder builder(String... settings) {
    var builder = Telemetry.builder("agent").configuration(environment());
    builder.set("close.timeout", "60s").set("start.timeout", "60s");
    for (int i = 0; i < settings.length; i += 2) {
      builder.set(settings[i], settings[i + 1]);
    }
    return builder;
  }

  static Telemetry start(String... settings) {
    return builder(settings).start();
  }

  static Configuration environment(String... variables) {
    Map<String, String> environment = new HashMap<>();
    for (int i = 0; i < variables.length; i += 2) {
      environment.put(variables[i], variables[i + 1]);
    }
    return Configuration.of(environment);
  }

  static long sum(Snapshot snapshot, Descriptor metric, String label, String value) {
    return snapshot.sum(metric, Labels.of(label, value));
  }

  /** The serial collector leaves some garbage in place, except at every fourth collection. */
  static long heapInUse() {
    long least = Long.MAX_VALUE;
    for (int i = 0; i < 4; i++) {
      System.gc();
      // As the collection left it: any thread may since have taken megabytes to allocate from.
      long used = 0;
      for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
        used += pool.getType() == MemoryType.HEAP ? pool.getCollectionUsage().getUsed() : 0;
      }
      least = Math.min(least, used);
    }
    return least;
  }

  static ConditionFactory eventually() {
    return Awaitility.await().atMost(Duration.ofMinutes(1)).pollInterval(Duration.ofMillis(5));
  }
}
