package io.weir.engine.spark;

import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.SparkPlugin;
import org.jspecify.annotations.Nullable;

/**
 * The class to name in {@code spark.plugins}. Each executor becomes an agent, with the settings
 * under {@code spark.weir.}, and each shuffle block that it fetches from another a transfer.
 */
public final class WeirPlugin implements SparkPlugin {
  /** For Spark. */
  public WeirPlugin() {}

  /** Returns null, since the driver fetches no shuffle blocks. */
  @Override
  public @Nullable DriverPlugin driverPlugin() {
    return null;
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    return new ExecutorAgent();
  }
}
