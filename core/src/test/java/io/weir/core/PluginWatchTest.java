package io.weir.core;

import static io.weir.spi.Direction.TX;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.core.internal.host.Deadline;
import io.weir.core.internal.plugin.PluginWatcher;
import io.weir.spi.Deltas;
import io.weir.spi.ExporterProvider;
import io.weir.spi.Metrics;
import io.weir.testing.Logs;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.ref.Reference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.spi.ToolProvider;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Public, since the plugin under test reports here from a loader of its own. */
public class PluginWatchTest {
  public static final List<String> LIFE = new CopyOnWriteArrayList<>();
  public static final List<Reference<Thread>> THREADS = new CopyOnWriteArrayList<>();
  public static final List<Reference<ClassLoader>> LOADERS = new CopyOnWriteArrayList<>();
  public static final AtomicLong DELTAS = new AtomicLong();
  public static final AtomicLong RAW = new AtomicLong();
  public static final AtomicLong ENDED = new AtomicLong();

  /** Stands for a port, which the agents of one version share. */
  public static final AtomicReference<String> PORT = new AtomicReference<>();

  public static volatile boolean backendIsDown;

  /** The plugin's calls with transfers wait for this. */
  public static volatile CompletableFuture<Void> backendAnswers;

  private static final String SOURCE =
      """
      import static io.weir.core.PluginWatchTest.*;
      import io.weir.spi.*;
      import java.lang.ref.WeakReference;
      public class Live implements ExporterProvider {
        static int users;
        public String name() { return "live"; }
        public String description() { return "Reports to the test."; }
        public int spiVersion() { return 1; }
        public Exporter create(ExporterContext context) throws Exception {
          String version;
          try (var in = Live.class.getResourceAsStream("version")) {
            version = new String(in.readAllBytes());
          }
          if (version.equals("faulty")) throw new java.io.IOException("it has no licence");
          if (backendIsDown) throw new java.net.ConnectException("refused");
          synchronized (Live.class) {
            if (users == 0 && !PORT.compareAndSet(null, version)) throw new Error("port taken");
            users++;
          }
          LIFE.add("open " + version);
          THREADS.add(new WeakReference<>(Thread.currentThread()));
          LOADERS.add(new WeakReference<>(Live.class.getClassLoader()));
          var deltas = new Deltas();
          context.alreadyExported().ifPresent(deltas::next);
          return new Exporter() {
            public void export(Snapshot all) { DELTAS.addAndGet(deltas.next(all).sum(Metrics.TX_BYTES)); }
            public TransferScope wantsTransfers() { return TransferScope.ALL; }
            public void transfers(java.util.List<ListedTransfer> ended, long missed) {
              ENDED.addAndGet(ended.size() + missed);
              backendAnswers.join();
            }
            public boolean wantsEvents() { return true; }
            public void events(EventCursor events) {
              RAW.addAndGet(events.missed());
              while (events.next()) RAW.addAndGet(events.size());
            }
            public void close() { context.skipped(1); new Late().close(version); }
          };
        }
      }
      class Late {
        void close(String version) {
          synchronized (Live.class) { if (--Live.users == 0) PORT.set(null); }
          LIFE.add("close " + version);
        }
      }
      """;

  @TempDir static Path build;
  @TempDir Path folder;

  @BeforeAll
  static void compile() throws IOException {
    Path source = Files.writeString(build.resolve("Live.java"), SOURCE);
    ToolProvider javac = ToolProvider.findFirst("javac").orElseThrow();
    assertThat(javac.run(System.out, System.err, "-proc:none", source.toString())).isZero();
  }

  @BeforeEach
  void reset() {
    Stream.of(LIFE, THREADS, LOADERS).forEach(List::clear);
    backendIsDown = false;
    backendAnswers = CompletableFuture.completedFuture(null);
    DELTAS.set(0);
    RAW.set(0);
    ENDED.set(0);
  }

  @Test
  void exporterStartsIsReplacedAndStopsWithItsJar() throws IOException {
    try (Telemetry telemetry = start("strict", "yes", "live.port", "1")) {
      assertThat(telemetry.status().problems()).singleElement().asString().contains("jar arrives");

      Files.write(folder.resolve("live.jar"), jar("1"));
      Agents.eventually()
          .until(() -> telemetry.status().toString().equals("running, exporters [live running]"));
      Files.write(folder.resolve("live.jar"), jar("2"));
      Agents.eventually().until(() -> LIFE.contains("open 2"));
      Files.delete(folder.resolve("live.jar"));
      Agents.eventually().until(() -> telemetry.status().toString().contains("live failed"));

      assertThat(LIFE).containsExactly("open 1", "close 1", "open 2", "close 2");
    }
  }

  @Test
  void halfCopiedJarLeavesTheRunningVersionAndIsReportedOnce() throws IOException {
    change("live.jar", jar("1"));
    try (Logs logs = Logs.capture();
        Telemetry telemetry = start()) {
      change("live.jar", Arrays.copyOf(jar("2"), 100));
      change("live.jar", Arrays.copyOf(jar("2"), 500));
      assertThat(LIFE).containsExactly("open 1");
      assertThat(logs.warnings()).singleElement().asString().contains("not a readable jar");

      change("live.jar", jar("2"));
      assertThat(LIFE).containsExactly("open 1", "close 1", "open 2");
      assertThat(telemetry.status().problems()).isEmpty();
    }
  }

  @Test
  void folderThatCannotBeReadLeavesTheRunningVersion() throws IOException {
    change("live.jar", jar("1"));
    Path link = Files.createSymbolicLink(build.resolve("link"), folder);
    try (Telemetry telemetry = start("plugin.dir", link.toString())) {
      Path file = Files.createSymbolicLink(build.resolve("next"), folder.resolve("live.jar"));
      Files.move(file, link, StandardCopyOption.ATOMIC_MOVE);
      settle();

      assertThat(LIFE).containsExactly("open 1");
      assertThat(telemetry.status().problems()).singleElement().asString().contains("Cannot read");
    }
  }

  @Test
  void versionThatCannotStartGivesWayToTheOneBeforeWithNothingLost() throws IOException {
    change("live.jar", jar("1"));
    try (Telemetry telemetry = start()) {
      telemetry.transfer(TX, 1, 0, 0);
      change("live.jar", jar("faulty"));
      Files.createDirectory(folder.resolve("unrelated"));
      settle();
      telemetry.transfer(TX, 10, 0, 0);

      assertThat(LIFE).containsExactly("open 1", "close 1", "open 1");
      assertThat(telemetry.status().problems()).singleElement().asString().contains("no licence");
    }
    assertThat(List.of(DELTAS.get(), RAW.get(), ENDED.get())).containsExactly(11L, 8L, 2L);
  }

  @Test
  void versionThatArrivesInAnOutageStartsAfterItWithNothingLost() throws IOException {
    change("live.jar", jar("1"));
    try (Telemetry telemetry = start("strict", "yes")) {
      telemetry.transfer(TX, 1, 0, 0);
      backendIsDown = true;
      change("live.jar", jar("2"));
      telemetry.transfer(TX, 10, 0, 0);
      backendIsDown = false;

      Agents.eventually().until(() -> telemetry.status().problems().isEmpty());
      assertThat(LIFE).containsExactly("open 1", "close 1", "open 2");
    }
    assertThat(List.of(DELTAS.get(), RAW.get())).containsExactly(11L, 8L);
  }

  @Test
  void countOfWhatWasSkippedGoesOnOverAReplacement() throws IOException {
    change("live.jar", jar("1"));
    try (Telemetry telemetry = start("mailbox.capacity", "2")) {
      Agents.eventually()
          .until(
              () -> {
                IntStream.range(0, 1000).forEach(i -> telemetry.transfer(TX, 1, 0, 0));
                return telemetry.snapshot().sum(Metrics.EXPORTER_EVENTS_SKIPPED) > 1;
              });
      telemetry.flush();
      var deltas = new Deltas();
      deltas.next(telemetry.snapshot());
      change("live.jar", jar("2"));

      assertThat(deltas.next(telemetry.snapshot()).sum(Metrics.EXPORTER_EVENTS_SKIPPED))
          .as("the one that the old version lost at its close, and none again")
          .isEqualTo(1);
    }
  }

  @Test
  void whatAStuckVersionLeftUnreadIsCountedAsSkipped() throws IOException {
    change("live.jar", jar("1"));
    backendAnswers = new CompletableFuture<>();
    try (Telemetry telemetry = start("close.timeout", "200ms")) {
      telemetry.transfer(TX, 1, 0, 0);
      Agents.eventually().until(() -> ENDED.get() == 1);
      IntStream.range(0, 10).forEach(i -> telemetry.transfer(TX, 1, 0, 0));
      Files.delete(folder.resolve("live.jar"));
      settle();

      assertThat(telemetry.snapshot().sum(Metrics.EXPORTER_EVENTS_SKIPPED))
          .as("ten transfers, and the raw events that it has not had")
          .isEqualTo(10 + 11 * 4 - RAW.get());
    } finally {
      backendAnswers.complete(null);
      PORT.set(null); // A version that was given up can no longer load the class that would do it.
    }
  }

  @Test
  void backendThatIsDownAtTheStartIsNotFatalEvenWhenStrict() throws IOException {
    change("live.jar", jar("1"));
    backendIsDown = true;
    try (Telemetry telemetry = start("strict", "yes")) {
      assertThat(telemetry.status().problems())
          .containsExactly("Exporter live cannot start yet, and keeps trying: refused");
      backendIsDown = false;

      Agents.eventually().until(() -> telemetry.status().problems().isEmpty());
      assertThat(telemetry.status().toString()).contains("live running");
    }
  }

  @Test
  void removedJarIsToldPlainly() throws IOException {
    change("live.jar", jar("1"));
    try (Telemetry telemetry = start()) {
      Files.delete(folder.resolve("live.jar"));
      settle();

      assertThat(telemetry.status().problems())
          .containsExactly(
              "Exporter live cannot start: Its jar has been removed from plugin.dir. It starts"
                  + " again when the jar returns.");
    }
  }

  @Test
  void copyThatACleanerTookIsMadeAgain() throws Exception {
    change("live.jar", jar("1"));
    try (Telemetry telemetry = start()) {
      telemetry.transfer(TX, 1, 0, 0);
      Path copy = Path.of(((URLClassLoader) LOADERS.get(0).get()).getURLs()[0].toURI());
      Files.delete(copy);
      Files.delete(copy.getParent());
      Files.createDirectory(folder.resolve("unrelated"));
      settle();
      telemetry.transfer(TX, 10, 0, 0);

      assertThat(telemetry.status()).hasToString("running, exporters [live running]");
      assertThat(telemetry.status().problems()).isEmpty();
    }
    assertThat(DELTAS).hasValue(11);
  }

  @Test
  void agentsThatShareAPortAllLetGoOfItFirst() throws IOException {
    change("live.jar", jar("1"));
    try (Telemetry one = start();
        Telemetry other = start()) {
      change("live.jar", jar("2"));

      assertThat(LIFE).endsWith("close 1", "close 1", "open 2", "open 2");
      assertThat(List.of(one, other)).allMatch(agent -> agent.status().problems().isEmpty());
    }
  }

  @Test
  void exporterOfTheApplicationsOwnLoaderOutlivesAChangeInTheFolder(@TempDir Path application)
      throws IOException {
    URL[] jars = {Files.write(application.resolve("app.jar"), jar("1")).toUri().toURL()};
    Thread thread = Thread.currentThread();
    ClassLoader before = thread.getContextClassLoader();
    try (var own = new URLClassLoader(jars, before)) {
      thread.setContextClassLoader(own);
      try (Telemetry telemetry = start()) {
        thread.setContextClassLoader(before);
        Files.createDirectory(folder.resolve("unrelated"));
        settle();

        assertThat(LIFE).containsExactly("open 1");
        assertThat(telemetry.status().problems()).isEmpty();
      }
    } finally {
      thread.setContextClassLoader(before);
    }
  }

  @Test
  void changeThatAFullHeapCutsShortIsMadeAgain() throws IOException {
    var tries = new AtomicLong();
    var client =
        new PluginWatcher.Client() {
          @Override
          public void stopChanged() {}

          @Override
          public void startChanged() {
            if (tries.incrementAndGet() == 1) {
              throw new OutOfMemoryError();
            }
          }
        };
    PluginWatcher.add(client, List.of(folder));
    try {
      Files.createDirectory(folder.resolve("arrived"));
      Agents.eventually().until(() -> tries.get() >= 2);
    } finally {
      PluginWatcher.remove(client, Deadline.after(Duration.ofMinutes(1)));
    }
  }

  @Test
  void agentStartsOneSuccessorThoughAnotherRanOutOfHeapBeforeIt() throws IOException {
    change("live.jar", jar("1"));
    record FailsOnce(AtomicLong tries) implements PluginWatcher.Client {
      @Override
      public void stopChanged() {}

      @Override
      public void startChanged() {
        if (LIFE.contains("close 1") && tries.incrementAndGet() == 1) {
          throw new OutOfMemoryError();
        }
      }

      @Override
      public int hashCode() {
        return 0; // First in the watcher's maps.
      }
    }
    var other = new FailsOnce(new AtomicLong());
    PluginWatcher.add(other, List.of(folder));
    try (Telemetry telemetry = start()) {
      Path next = Files.write(folder.resolve(".next"), jar("2"));
      Files.move(next, folder.resolve("live.jar"), StandardCopyOption.ATOMIC_MOVE);
      Agents.eventually().until(() -> other.tries().get() >= 2);
      settle();

      assertThat(LIFE).containsExactly("open 1", "close 1", "open 2");
      assertThat(telemetry.status().problems()).isEmpty();
    } finally {
      PluginWatcher.remove(other, Deadline.after(Duration.ofMinutes(1)));
    }
  }

  @Test
  void newAgentRunsTheNewCodeEvenWithoutWatching() throws IOException {
    Files.createDirectory(folder.resolve("a"));
    for (String[] step :
        new String[][] {{"a/a-1.jar", "1"}, {"a/a-1.jar", "22"}, {"a/a-2.jar", "3"}}) {
      Files.deleteIfExists(folder.resolve("a/a-1.jar"));
      change(step[0], jar(step[1]));
      start("plugin.watch", "no").close();
    }

    assertThat(LIFE).containsSubsequence("open 1", "open 22", "open 3");
  }

  @Test
  void twoHundredReplacementsUnderLoadKeepTheTotalsAndLeaveNothingBehind() throws Exception {
    change("live.jar", jar("0"));
    List<Path> copies = new ArrayList<>();
    Telemetry telemetry = start("run.interval", "5ms");
    var stop = new AtomicBoolean();
    Runnable load =
        () -> {
          while (!stop.get()) {
            telemetry.transfer(TX, 3, 0, 0);
            LockSupport.parkNanos(10_000);
          }
        };
    var loaded = CompletableFuture.runAsync(load, task -> new Thread(task).start());
    try {
      for (int version = 1; version <= 200; version++) {
        Path next = Files.write(folder.resolve(".next"), jar(Integer.toString(version)));
        Files.move(next, folder.resolve("live.jar"), StandardCopyOption.ATOMIC_MOVE);
        settle();
        assertThat(PORT).hasValue(Integer.toString(version));
        copies.add(Path.of(((URLClassLoader) LOADERS.get(version).get()).getURLs()[0].toURI()));
      }
      Agents.eventually().until(() -> alive(LOADERS) == 1 && alive(THREADS) == 1);
    } finally {
      stop.set(true);
      loaded.join();
      telemetry.close();
    }

    long transfers = telemetry.snapshot().sum(Metrics.TX_REQUESTS);
    assertThat(transfers).isGreaterThan(200);
    assertThat(List.of(DELTAS.get(), RAW.get())).containsExactly(3 * transfers, 4 * transfers);
    assertThat(ENDED).hasValue(transfers);
    assertThat(copies).noneMatch(copy -> Files.exists(copy.getParent()));
  }

  private static long alive(List<? extends Reference<?>> references) {
    System.gc();
    return references.stream().filter(reference -> !reference.refersTo(null)).count();
  }

  private Telemetry start(String... settings) {
    Telemetry.Builder builder =
        Agents.builder("plugin.watch", "true", "plugin.dir", folder.toString(), "exporter", "live");
    for (int i = 0; i < settings.length; i += 2) {
      builder.set(settings[i], settings[i + 1]);
    }
    return builder.start();
  }

  private void change(String name, byte[] content) throws IOException {
    Files.write(folder.resolve(name), content);
    settle();
  }

  /** Makes the two looks that the watcher's thread would, without their pauses. */
  private static void settle() {
    PluginWatcher.poll();
    PluginWatcher.poll();
  }

  private static byte[] jar(String version) throws IOException {
    var bytes = new ByteArrayOutputStream();
    try (var out = new JarOutputStream(bytes)) {
      out.putNextEntry(new JarEntry("META-INF/services/" + ExporterProvider.class.getName()));
      out.write("Live".getBytes(UTF_8));
      out.putNextEntry(new JarEntry("version"));
      out.write(version.getBytes(UTF_8));
      for (String file : List.of("Live.class", "Live$1.class", "Late.class")) {
        out.putNextEntry(new JarEntry(file));
        out.write(Files.readAllBytes(build.resolve(file)));
      }
    }
    return bytes.toByteArray();
  }
}
