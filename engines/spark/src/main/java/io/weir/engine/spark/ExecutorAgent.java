package io.weir.engine.spark;

import io.weir.core.Configuration;
import io.weir.core.Status;
import io.weir.core.Telemetry;
import io.weir.core.Transfer;
import io.weir.spi.Cause;
import io.weir.spi.ErrorStatus;
import io.weir.spi.Fault;
import io.weir.spi.Problems;
import java.lang.System.Logger.Level;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.spark.FetchFailed;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskFailedReason;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.network.client.TransportClientBootstrap;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.network.shuffle.ExternalBlockStoreClient;
import org.jspecify.annotations.Nullable;

/** The agent of one executor. Spark would end the executor for anything that this threw. */
final class ExecutorAgent implements ExecutorPlugin {
  private static final String PREFIX = "spark.weir.";
  // Spark's default redaction hides any key that has this word.
  private static final Pattern SECRET = Pattern.compile("^secret\\.");
  // Spark gives a plugin the stack trace as text.
  private static final Pattern NO_CONNECTION =
      Pattern.compile("TransportClientFactory\\.createClient|ExecutorDeadException");

  private final Problems problems = new Problems(ExecutorAgent.class.getPackageName());
  private volatile @Nullable BlockServers servers;

  /** An executor has one name as an agent and as a peer, so that a finding leads to its port. */
  static String name(String executorId) {
    return "executor-" + executorId;
  }

  @Override
  public void init(PluginContext context, Map<String, String> fromDriver) {
    try {
      // In local mode the driver runs the tasks, and no block is remote.
      if (!context.executorID().equals("driver")) {
        start(context);
      }
    } catch (ReflectiveOperationException | LinkageError | ClassCastException e) {
      problems.warn(Connections.unknownSpark(e));
    } catch (RuntimeException e) {
      problems.warn("Weir records nothing on this executor: " + Problems.describe(e));
    }
  }

  private void start(PluginContext context) throws ReflectiveOperationException {
    // First, so that no port is opened on a Spark that cannot be watched.
    BlockStoreClient client = SparkEnv.get().blockManager().blockStoreClient();
    List<TransportClientBootstrap> bootstraps = Connections.bootstrapsOf(client);
    boolean fromServices = client instanceof ExternalBlockStoreClient;
    Map<String, String> conf = new HashMap<>();
    for (var entry : context.conf().getAll()) {
      conf.put(entry._1(), entry._2());
    }
    String name = name(context.executorID());
    Telemetry started = Telemetry.builder(name).configuration(configuration(conf)).start();
    var metered = new BlockServers(started, fromServices);
    servers = metered;
    if (started.status().state() == Status.State.RUNNING) {
      // No task runs yet, so nothing else is using the list. Last is after authentication.
      bootstraps.add(new Connections(metered, problems));
    }
    problems.log(Level.INFO, "Weir on " + name + ": " + started.status());
  }

  static Configuration configuration(Map<String, String> conf) {
    // Every application has an executor 1.
    String application = "app_id=" + conf.getOrDefault("spark.app.id", "");
    Configuration configuration =
        Configuration.system()
            .withClassLoader(ExecutorAgent.class.getClassLoader())
            .withDefault("exporter", "prometheus")
            // Executors share hosts.
            .withDefault("prometheus.port", "9464-9495")
            .withDefault("labels", application)
            // Spark calls shutdown() from a hook of its own.
            .withDefault("close.at.exit", "no");
    for (var entry : conf.entrySet()) {
      if (entry.getKey().startsWith(PREFIX)) {
        String name = SECRET.matcher(entry.getKey().substring(PREFIX.length())).replaceFirst("");
        String value = entry.getValue();
        if (name.equals("labels") && !value.contains("app_id")) {
          value = value + "," + application;
        }
        configuration = configuration.with(name, value, entry.getKey());
      }
    }
    return configuration;
  }

  /**
   * Counts the block for which a task failed, if no connection showed that: there was none, or the
   * block arrived whole and proved corrupt when the task read it. Spark catches what this throws.
   */
  @Override
  public void onTaskFailed(TaskFailedReason reason) {
    BlockServers metered = servers;
    if (metered == null || !(reason instanceof FetchFailed fetch) || fetch.bmAddress() == null) {
      return;
    }
    if (NO_CONNECTION.matcher(fetch.message()).find()) {
      begin(metered, fetch).fail(ErrorStatus.REMOTE_DISCONNECT);
    } else if (isCorruptCopy(fetch)) {
      begin(metered, fetch).end(Cause.MISMATCH, Fault.PEER);
    }
  }

  /** A block of this executor's own has no peer, and one that passes its checksum came intact. */
  private static boolean isCorruptCopy(FetchFailed fetch) {
    return fetch.message().contains(" is corrupted")
        && !fetch.message().contains("checksum verification passed")
        && !fetch.bmAddress().executorId().equals(SparkEnv.get().executorId());
  }

  private static Transfer begin(BlockServers metered, FetchFailed fetch) {
    String block = "shuffle_" + fetch.shuffleId() + "_" + fetch.mapId() + "_" + fetch.reduceId();
    return metered
        .begin(fetch.bmAddress().hostPort(), fetch.bmAddress().executorId(), List.of(block))
        .get(0);
  }

  @Override
  public void shutdown() {
    BlockServers metered = servers;
    if (metered != null) {
      metered.telemetry().close();
    }
  }
}
