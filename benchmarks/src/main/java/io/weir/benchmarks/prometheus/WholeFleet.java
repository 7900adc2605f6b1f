package io.weir.benchmarks.prometheus;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.weir.core.Configuration;
import io.weir.core.ExporterHost;
import io.weir.spi.Agent;
import io.weir.spi.Direction;
import io.weir.spi.Figures;
import io.weir.spi.FineBuckets;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.Link;
import io.weir.spi.Metrics;
import io.weir.spi.Operation;
import io.weir.spi.Snapshot;
import io.weir.testing.Child;
import io.weir.testing.PrometheusServer;
import io.weir.testing.Scrape;
import io.weir.testing.Weir;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What {@code weir doctor --prometheus} costs, and what it costs the server. Pods of eight agents
 * with 64 peers each push two samples to a real Prometheus, and one agent is slow. Needs Linux.
 */
public final class WholeFleet {
  private static final int AGENTS_PER_POD = 8;
  private static final int PEERS = 64;
  private static final int SLOW_AGENT = 42;
  private static final String FLAGS = "WEIR_JAVA_OPTS";
  private static final String SERVER_CPU = "process_cpu_seconds_total";

  /** NIXL's bounds, in microseconds. */
  private static final double[] BOUNDS = {
    10, 25, 50, 100, 250, 500, 1e3, 2.5e3, 5e3, 1e4, 2.5e4, 5e4, 1e5, 2.5e5, 5e5, 1e6, 5e6, 1e7
  };

  private WholeFleet() {}

  /** Takes native or classic, and then numbers of agents; by default native, 128, 400 and 1,000. */
  public static void main(String[] args) throws IOException, InterruptedException {
    String[] words = args.length > 0 ? args : new String[] {"native", "128", "400", "1000"};
    System.out.println("agents     series  queries     time  its CPU  peak resident  server's CPU");
    for (int i = 1; i < words.length; i++) {
      Path folder = Files.createTempDirectory("weir-fleet");
      try (var prometheus = PrometheusServer.start(folder, "")) {
        int agents = Integer.parseInt(words[i]);
        for (int sample = 1; sample <= 2; sample++) {
          for (int pod = 0; pod < agents / AGENTS_PER_POD; pod++) {
            Snapshot snapshot = pod(pod, agents, sample);
            push(prometheus.otlpEndpoint(), words[0].equals("native"), pod, snapshot);
          }
          // The command passes over the samples of the last five seconds.
          SECONDS.sleep(6);
        }
        measure(prometheus.otlpEndpoint().resolve("/"), agents);
      } finally {
        try (Stream<Path> files = Files.walk(folder)) {
          files.sorted(Comparator.reverseOrder()).forEach(file -> file.toFile().delete());
        }
      }
    }
  }

  private static void measure(URI server, int agents) throws IOException, InterruptedException {
    // On a slow machine the two samples are minutes apart.
    ProcessBuilder command = Weir.command("doctor", "--prometheus=" + server, "--for=10m");
    command.environment().put(FLAGS, System.getenv().getOrDefault(FLAGS, ""));
    Scrape before = Scrape.fetch(server.resolve("metrics"));
    long start = System.nanoTime();
    long cpuMillis = 0;
    long kilobytes = 0;
    try (Child doctor = Child.start(command)) {
      while (!doctor.process().waitFor(20, MILLISECONDS)) {
        cpuMillis =
            doctor.process().info().totalCpuDuration().map(it -> it.toMillis()).orElse(cpuMillis);
        kilobytes = Math.max(kilobytes, peakKilobytes(doctor.process()));
      }
      doctor.awaitExit();
      String verdict = "(?s).*SLOW PEER +agent-%s .*1 finding.* %s links.*";
      if (!doctor.out().matches(verdict.formatted(SLOW_AGENT, agents * PEERS))) {
        throw new IllegalStateException("It did not find the slow agent among all: " + doctor);
      }
    }
    double seconds = (System.nanoTime() - start) / 1e9;
    Scrape after = Scrape.fetch(server.resolve("metrics"));
    System.out.printf(
        "%6d  %9.0f  %7.0f  %5.1f s  %5.1f s  %10d MB  %10.1f s%n",
        agents,
        after.sum("prometheus_tsdb_head_series"),
        after.sum("prometheus_http_requests_total", "handler", "/api/v1/query"),
        seconds,
        cpuMillis / 1e3,
        kilobytes * 1024 / 1_000_000,
        after.sum(SERVER_CPU) - before.sum(SERVER_CPU));
  }

  private static long peakKilobytes(Process process) {
    try {
      return Files.readAllLines(Path.of("/proc/" + process.pid() + "/status")).stream()
          .filter(line -> line.startsWith("VmHWM:"))
          .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
          .sum();
    } catch (IOException e) {
      return 0; // It has just exited.
    }
  }

  private static void push(URI receiver, boolean isNative, int pod, Snapshot snapshot) {
    Configuration settings =
        Configuration.of(Map.of())
            .with("exporter", "otlp")
            .with("hostname", "pod-" + pod)
            .with("strict", "yes")
            .with("close.timeout", "2m")
            .with("otlp.endpoint", receiver.toString())
            .with("otlp.interval", "1h")
            .with("otlp.timeout", "2m")
            .with("otlp.resource.attributes", "service.instance.id=pod-" + pod)
            .with(
                "otlp.histograms",
                (isNative ? "base2_exponential" : "explicit") + "_bucket_histogram");
    // Closing pushes.
    ExporterHost.start(() -> snapshot, settings).close();
  }

  private static Snapshot pod(int pod, int agents, int sample) {
    Snapshot.Builder snapshot = Snapshot.builder();
    for (int rank = 0; rank < AGENTS_PER_POD; rank++) {
      int agent = pod * AGENTS_PER_POD + rank;
      List<Link> links =
          IntStream.rangeClosed(1, PEERS)
              .mapToObj(step -> link((agent + step) % agents, 160L * sample))
              .toList();
      Figures own =
          Figures.builder(1)
              .add(Metrics.RX_BYTES, (160L * sample * PEERS) << 20)
              .add(Metrics.RX_REQUESTS, 160L * sample * PEERS)
              .build();
      Labels labels =
          Labels.of(Labels.AGENT_NAME, "agent-" + agent).with(Labels.HOSTNAME, "pod-" + pod);
      snapshot.add(new Agent(labels, own, links, List.of()));
    }
    return snapshot.build();
  }

  /** Returns the 21 series of a tapped link that reads. */
  private static Link link(int peer, long done) {
    long micros = peer == SLOW_AGENT ? 200_000 : 2_000;
    Figures.Builder figures =
        Figures.builder(1)
            .addCompleted(Direction.RX, done << 20, times(done, micros))
            .addCompleted(Direction.TX, 0, times(0, micros))
            .add(Metrics.PEER_CONNECTION, Labels.of(Labels.STATE, "connected"), 1)
            .add(Metrics.PEER_NOTIFICATIONS_SENT, done)
            .add(Metrics.PEER_POLL_GAP, 100 * done);
    Stream.of(
            Metrics.PEER_ERRORS,
            Metrics.PEER_ABANDONED,
            Metrics.PEER_IN_FLIGHT,
            Metrics.PEER_LONGEST_WAIT,
            Metrics.PEER_STALLED,
            Metrics.PEER_UNANSWERED,
            Metrics.PEER_UNPOLLED)
        .forEach(metric -> figures.add(metric, 0));
    for (Operation operation : List.of(Operation.POST, Operation.POLL)) {
      long calls = operation == Operation.POLL ? done * micros / 100 : done;
      figures.add(Metrics.PEER_OPERATIONS, operation.labels(), calls);
      figures.add(Metrics.PEER_OPERATION_TIME, operation.labels(), 20 * calls);
    }
    figures.add(Metrics.PEER_OPERATIONS, Operation.CONNECT.labels(), 1);
    return new Link(Link.labels("ucx", "agent-" + peer), figures.build());
  }

  /** Spreads the times over sixteen fine buckets, which is a factor of four. */
  private static Histogram times(long count, long micros) {
    long[] fine = new long[16];
    Arrays.fill(fine, count / fine.length);
    long[] classic = new long[BOUNDS.length + 1];
    classic[-Arrays.binarySearch(BOUNDS, (double) micros) - 1] = count;
    FineBuckets spread = FineBuckets.of(0, FineBuckets.indexOf(micros / 2), fine);
    return Histogram.of(BOUNDS, classic, 0).withValues(classic, spread, count * micros);
  }
}
