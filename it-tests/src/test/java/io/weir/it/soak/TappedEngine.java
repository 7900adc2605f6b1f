package io.weir.it.soak;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.spi.Descriptor;
import io.weir.spi.Direction;
import io.weir.spi.Metrics;
import io.weir.testing.Child;
import io.weir.testing.Project;
import io.weir.testing.Tap;
import io.weir.testing.Tool;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;

/** A process that calls the tap's stand-in for NIXL, under the tap. It keeps its own count. */
final class TappedEngine implements AutoCloseable {
  private static final int CALLS_PER_PEER = 100;
  private static final int BACKEND_ERROR = -3;

  private final String hostname;
  private final Random random;
  private final Child child;
  private final Map<String, Long> totals = new TreeMap<>();
  private int calls;

  /** Starts what {@link #compile} left in a folder. Its host name tells it from other engines. */
  TappedEngine(Path built, Path taps, String hostname, Random random) throws IOException {
    this.hostname = hostname;
    this.random = random;
    ProcessBuilder command = Tap.preload(Child.command(built + "/replay"), taps);
    command.environment().put("WEIR_HOSTNAME", hostname);
    child = Child.start(command);
  }

  static void compile(Path built) throws Exception {
    Tap.library();
    compile("-shared", "-fPIC", "stub.cc", "-o", built + "/libnixl.so");
    compile("-rdynamic", "replay.cc", built + "/libnixl.so", "-o", built + "/replay");
  }

  private static void compile(String... arguments) throws Exception {
    ProcessBuilder command = Child.command(Tool.CXX_COMPILER.require().toString(), "-std=c++20");
    command.command().addAll(List.of(arguments));
    try (var child = Child.start(command.directory(Project.file("native/tap/test").toFile()))) {
      assertThat(child.awaitExit()).as(child::toString).isZero();
    }
  }

  /** Has it make transfers, of which a few fail, with peers that never come back. */
  void work(int count) throws IOException {
    var script = new StringBuilder();
    for (int i = 0; i < count; i++) {
      String peer = "node-" + calls++ / CALLS_PER_PEER;
      if (random.nextInt(100) == 0) {
        script.append("failed %s %d\n".formatted(peer, BACKEND_ERROR));
        count(Metrics.ERRORS, 1);
        continue;
      }
      int write = random.nextInt(2);
      long bytes = random.nextLong(1L << random.nextInt(24));
      long micros = random.nextLong(1L << random.nextInt(24));
      long post = micros / 4;
      script.append("done %s %d %d %d000 %d000\n".formatted(peer, write, bytes, post, micros));
      Direction direction = write == 1 ? Direction.TX : Direction.RX;
      count(Metrics.counterOf(direction.bytes()), bytes);
      count(Metrics.counterOf(direction.requests()), 1);
      count(Metrics.XFER_TIME, micros);
      count(Metrics.XFER_POST_TIME, post);
    }
    child.process().getOutputStream().write(script.toString().getBytes(UTF_8));
    child.process().getOutputStream().flush();
  }

  private void count(Descriptor family, long amount) {
    totals.merge(family.name(), amount, Long::sum);
  }

  String hostname() {
    return hostname;
  }

  /** Returns what each of these series must hold, once it has done its work. */
  Map<String, Long> totals() {
    return totals;
  }

  /** Returns its resident memory that no file backs, in KiB. */
  long privateKib() throws IOException {
    return Files.readAllLines(Path.of("/proc/" + child.process().pid() + "/status")).stream()
        .filter(line -> line.startsWith("RssAnon:"))
        .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
        .sum();
  }

  /** Kills it. */
  @Override
  public void close() throws IOException {
    child.close();
  }
}
