package com.example;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.UnpooledByteBufAllocator;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.Scanner;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.Function0;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import scala.Tuple2;

/** Runs a job for each line of input, and then prints Spark's own counts so far. */
public class Job extends SparkListener {
  private static final Deque<ByteBuf> HOARD = new ArrayDeque<>();

  private final AtomicLong blocks = new AtomicLong();
  private final AtomicLong bytes = new AtomicLong();
  private final AtomicLong bytesToDisk = new AtomicLong();

  public static void main(String[] args) throws Exception {
    try (var spark = new JavaSparkContext(new SparkConf())) {
      // Or the first executor to start would write all of the shuffle.
      inEachExecutor(spark, () -> 0);
      var job = new Job();
      spark.sc().addSparkListener(job);
      JavaPairRDD<Integer, byte[]> small = shuffle(spark, 6, 8);
      var input = new Scanner(System.in);
      for (int step = 1; input.hasNextLine(); step++) {
        switch (input.nextLine()) {
          case "small" -> small.count();
          case "large" -> shuffle(spark, 3, 2048).count();
          case "huge" -> shuffle(spark, 3, 16 * 1024).count();
          case "gather" -> inEachExecutor(spark, () -> 0);
          case "starve" -> inEachExecutor(spark, Job::starveExecutor0);
          case "corrupt" -> {
            inEachExecutor(spark, Job::corruptExecutor1);
            // If it read its own blocks, Spark might replace them before another had tried.
            small.mapPartitions(all -> isExecutor("1") ? Collections.emptyIterator() : all).count();
          }
          case "cost" -> Cost.measure(spark);
          default -> throw new IllegalArgumentException();
        }
        spark.sc().listenerBus().waitUntilEmpty(120_000);
        System.out.printf("step %d: %s %s %s%n", step, job.blocks, job.bytes, job.bytesToDisk);
      }
    }
  }

  /** Takes all but 12 MiB of its direct memory: room for Spark's messages, but no huge block. */
  private static int starveExecutor0() {
    if (isExecutor("0") && HOARD.isEmpty()) {
      try {
        while (true) {
          HOARD.push(UnpooledByteBufAllocator.DEFAULT.directBuffer(4 << 20));
        }
      } catch (OutOfMemoryError full) {
        IntStream.range(0, 3).forEach(unused -> HOARD.pop().release());
      }
    }
    return HOARD.size();
  }

  /** Writes over a few bytes in every shuffle block that it has. */
  private static int corruptExecutor1() throws IOException {
    if (isExecutor("1")) {
      Path folder = SparkEnv.get().blockManager().diskBlockManager().localDirs()[0].toPath();
      try (Stream<Path> files = Files.walk(folder)) {
        for (Path file : files.filter(it -> it.toString().endsWith(".data")).toList()) {
          byte[] blocks = Files.readAllBytes(file);
          for (int at = 1000; at + 8 < blocks.length; at += 4096) {
            Arrays.fill(blocks, at, at + 8, (byte) 0);
          }
          Files.write(file, blocks);
        }
      }
    }
    return 0;
  }

  private static boolean isExecutor(String id) {
    return SparkEnv.get().executorId().equals(id);
  }

  /** Runs this at least once in every executor, and returns a result of each. */
  static <T> Collection<T> inEachExecutor(JavaSparkContext spark, Function0<T> action) {
    int executors = spark.getConf().getInt("spark.cores.max", 0);
    Map<String, T> results = new HashMap<>();
    while (results.size() < executors) {
      results.putAll(
          spark
              .parallelize(Collections.nCopies(executors, 0), executors)
              .mapToPair(unused -> new Tuple2<>(SparkEnv.get().executorId(), action.call()))
              .collectAsMap());
    }
    return results.values();
  }

  /** Returns a shuffle in which each of so many tasks sends each a block that does not compress. */
  static JavaPairRDD<Integer, byte[]> shuffle(JavaSparkContext spark, int tasks, int blockKib) {
    return spark
        .parallelize(Collections.nCopies(tasks, 0), tasks)
        .flatMapToPair(
            unused -> {
              var random = new Random(1);
              return IntStream.range(0, tasks * blockKib)
                  .mapToObj(
                      key -> {
                        byte[] value = new byte[1024];
                        random.nextBytes(value);
                        return new Tuple2<>(key, value);
                      })
                  .iterator();
            })
        .partitionBy(new HashPartitioner(tasks));
  }

  @Override
  public void onTaskEnd(SparkListenerTaskEnd end) {
    if (end.taskMetrics() == null) {
      return; // Its executor was lost.
    }
    var read = end.taskMetrics().shuffleReadMetrics();
    blocks.addAndGet(read.remoteBlocksFetched());
    bytes.addAndGet(read.remoteBytesRead());
    bytesToDisk.addAndGet(read.remoteBytesReadToDisk());
  }
}
