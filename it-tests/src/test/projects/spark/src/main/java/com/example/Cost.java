package com.example;

import java.lang.management.ManagementFactory;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.network.client.TransportClient;
import org.apache.spark.network.client.TransportClientFactory;
import org.apache.spark.network.shuffle.BlockStoreClient;

/** Runs one shuffle again and again in the same executors, with and without the plugin's hook. */
final class Cost {
  private static final int WARM_UP = 40;
  private static final int PAIRS = 300;

  // In an executor: the hook, while it is taken out.
  private static final List<Object> REMOVED = new ArrayList<>();

  static void measure(JavaSparkContext spark) {
    // Wall time, the executors' CPU time, and that of the threads on which the plugin runs.
    double[][][] millis = new double[3][2][PAIRS];
    for (int pair = -WARM_UP; pair < PAIRS; pair++) {
      for (int turn = 0; turn < 2; turn++) {
        int on = (pair + turn) & 1;
        long[] before = turn(spark, on == 1);
        long start = System.nanoTime();
        Job.shuffle(spark, 24, 64).count();
        long wall = System.nanoTime() - start;
        long[] after = turn(spark, on == 1);
        if (pair >= 0) {
          millis[0][on][pair] = wall / 1e6;
          millis[1][on][pair] = (after[0] - before[0]) / 1e6;
          millis[2][on][pair] = (after[1] - before[1]) / 1e6;
        }
      }
    }
    String[] names = {"wall", "executors' CPU", "fetching threads' CPU"};
    for (int i = 0; i < names.length; i++) {
      System.out.printf("cost: %s: %s%n", names[i], compare(millis[i][0], millis[i][1]));
    }
  }

  /** Shuffles differ by far more than the plugin costs, so each is compared with its neighbour. */
  private static String compare(double[] off, double[] on) {
    double[] added = IntStream.range(0, PAIRS).mapToDouble(i -> on[i] - off[i]).toArray();
    double usual = Arrays.stream(off).average().orElseThrow();
    double mean = Arrays.stream(added).average().orElseThrow();
    double squares = Arrays.stream(added).map(it -> (it - mean) * (it - mean)).sum();
    double margin = 1.96 * Math.sqrt(squares / (PAIRS - 1) / PAIRS);
    return "%.0f ms off, %+.1f ms on, or %+.1f%% (%+.1f%% to %+.1f%%)"
        .formatted(
            usual,
            mean,
            100 * mean / usual,
            100 * (mean - margin) / usual,
            100 * (mean + margin) / usual);
  }

  /** Turns the hook on or off in every executor, and returns the sums of their two CPU times. */
  private static long[] turn(JavaSparkContext spark, boolean on) {
    return Job.inEachExecutor(spark, () -> turnHere(on)).stream()
        .reduce(new long[2], (a, b) -> new long[] {a[0] + b[0], a[1] + b[1]});
  }

  @SuppressWarnings("unchecked")
  private static long[] turnHere(boolean on) throws ReflectiveOperationException {
    BlockStoreClient store = SparkEnv.get().blockManager().blockStoreClient();
    Object factory = read(BlockStoreClient.class, "clientFactory", store);
    var hooks = (List<Object>) read(TransportClientFactory.class, "clientBootstraps", factory);
    hooks.addAll(REMOVED);
    REMOVED.clear();
    if (!on) {
      REMOVED.add(hooks.remove(hooks.size() - 1));
    }
    // Hooks run on new connections.
    var pools = (Map<?, ?>) read(TransportClientFactory.class, "connectionPool", factory);
    for (Object pool : pools.values()) {
      for (var client : (TransportClient[]) read(pool.getClass(), "clients", pool)) {
        if (client != null) {
          client.getChannel().close().syncUninterruptibly();
        }
      }
    }
    var threads = ManagementFactory.getThreadMXBean();
    long fetching =
        Arrays.stream(threads.getThreadInfo(threads.getAllThreadIds()))
            .filter(it -> it != null && it.getThreadName().matches("(shuffle-client|weir).*"))
            .mapToLong(it -> threads.getThreadCpuTime(it.getThreadId()))
            .sum();
    long all = ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
    return new long[] {all, fetching};
  }

  private static Object read(Class<?> type, String name, Object owner)
      throws ReflectiveOperationException {
    Field field = type.getDeclaredField(name);
    field.setAccessible(true);
    return field.get(owner);
  }
}
