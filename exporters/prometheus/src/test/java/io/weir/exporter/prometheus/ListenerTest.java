package io.weir.exporter.prometheus;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import io.weir.spi.SnapshotSource;
import io.weir.testing.Scrape;
import io.weir.testkit.FakeAgent;
import io.weir.wire.http.Guard;
import io.weir.wire.http.Listener;
import io.weir.wire.http.Pages;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntPredicate;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ListenerTest {
  private static final Duration FOR_EVER = Duration.ofDays(1);
  private static final Duration BRIEF = Duration.ofMillis(200);
  private static final String SCRAPE = Reply.head("GET /metrics");

  private final List<Socket> clients = new ArrayList<>();
  private Listener listener;

  @AfterEach
  void stop() throws IOException {
    listener.close();
    for (Socket client : clients) {
      client.close();
    }
  }

  /** With no deadline to wait for, the scrape can only end because the stalled make way. */
  @ParameterizedTest
  @ValueSource(strings = {"", "GET /metrics HTTP/1.1\r\nAcc", "GET /metrics HTTP/1.1\r\n\r\n"})
  void stalledClientsMakeWayForAScrape(String sent) throws IOException {
    listen(FOR_EVER, new FakeAgent("a"));
    for (int i = 0; i < 3 * Listener.MAX_CONNECTIONS; i++) {
      connect(sent);
    }

    assertThat(Scrape.fetch(listener.port()).samples()).hasSize(69);
    awaitThreads(count -> count <= Listener.MAX_CONNECTIONS);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "GET /metrics HTTP/1.1\r\nAcc"})
  void unfinishedRequestIsClosed(String sent) throws IOException {
    listen(BRIEF, new FakeAgent("a"));

    try {
      assertThat(connect(sent).getInputStream().read()).isEqualTo(-1);
    } catch (SocketException e) {
      // On a busy machine the deadline can pass before the server has read what was sent.
      assertThat(e).hasMessageMatching("Connection reset.*|Broken pipe.*");
    }
  }

  @Test
  void tricklingDoesNotExtendTheDeadline() throws IOException {
    listen(BRIEF, new FakeAgent("a"));
    Socket client = connect("");

    await()
        .atMost(Duration.ofMinutes(1))
        .pollInterval(Duration.ofMillis(20))
        .until(() -> !canWrite(client));
  }

  @Test
  void clientThatNeverReadsDelaysNobodyAndIsClosed() throws IOException {
    // Far more than the kernel's buffers take.
    int size = 24 << 20;
    var large = Labels.of(Labels.AGENT_NAME, "x".repeat(size));
    listen(FOR_EVER, () -> Snapshot.builder().add(Metrics.TX_BYTES, large, 0, 1).build());
    Socket idle = connect(SCRAPE);
    assertThat(idle.getInputStream().read()).isEqualTo('H');

    assertThat(Reply.get(listener.port()).body).hasSizeGreaterThan(size);

    for (int i = 0; i < Listener.MAX_CONNECTIONS + 1; i++) {
      connect("");
    }
    assertThat(Reply.to(listener.port(), Reply.head("GET /-/healthy")).status).isEqualTo(200);
    assertThat(idle.getInputStream().readAllBytes()).hasSizeLessThan(size);
  }

  /** A fifth of the real patience, and so five times the pace of a reader at 14 kB/s. */
  @Test
  void slowSteadyReaderIsServed() throws Exception {
    int size = 4 << 20;
    var large = Labels.of(Labels.AGENT_NAME, "x".repeat(size));
    listen(
        Listener.PATIENCE.dividedBy(5),
        () -> Snapshot.builder().add(Metrics.TX_BYTES, large, 0, 1).build());
    InputStream in = connect(SCRAPE).getInputStream();

    int read = 0;
    for (int i = 0; i < 30; i++) {
      read += in.readNBytes(7000).length;
      Thread.sleep(100);
    }

    assertThat(read + in.readAllBytes().length).isGreaterThan(size);
  }

  @Test
  void scrapesThatQueueShareASnapshotTakenAfterTheyCame() throws IOException {
    var calls = new AtomicInteger();
    var gate = new Semaphore(0);
    listen(
        FOR_EVER,
        () -> {
          int call = calls.incrementAndGet();
          gate.acquireUninterruptibly();
          return Snapshot.builder().add(Metrics.TX_BYTES, Labels.EMPTY, 0, call).build();
        });
    connect(SCRAPE);
    await().atMost(Duration.ofMinutes(1)).until(gate::hasQueuedThreads);
    for (int i = 0; i < 8; i++) {
      connect(SCRAPE);
    }
    await()
        .atMost(Duration.ofMinutes(1))
        .until(() -> threads().stream().filter(ListenerTest::awaitsAPage).count() == 8);
    gate.release(100);

    var values = new ArrayList<Double>();
    for (Socket client : clients) {
      values.add(Scrape.parse(Reply.from(client).text()).value("agent_tx_bytes_total"));
    }
    assertThat(values).containsExactly(1.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0);
  }

  @Test
  void closingEndsEveryConnectionAndThread() throws IOException {
    listen(FOR_EVER, new FakeAgent("a"));
    Socket client = connect("");
    awaitThreads(count -> count == 1);

    listener.close();

    assertThat(client.getInputStream().read()).isEqualTo(-1);
    awaitThreads(count -> count == 0);
  }

  private void listen(Duration patience, SnapshotSource source) throws IOException {
    var open = new Guard(null, null);
    var routes =
        new Routes(
            new Pages(open), PageLayout.DEFAULT, trusted -> source.snapshot(), warning -> {});
    var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    listener = new Listener("weir-prometheus", address, patience, open, routes::answer);
    listener.start();
  }

  private Socket connect(String sent) throws IOException {
    Socket client = Reply.send(listener.port(), sent);
    clients.add(client);
    return client;
  }

  private void awaitThreads(IntPredicate test) {
    await().atMost(Duration.ofMinutes(1)).until(() -> test.test(threads().size()));
  }

  private List<Thread> threads() {
    String name = "weir-prometheus-" + listener.port() + "-client";
    return Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> thread.getName().equals(name))
        .toList();
  }

  private static boolean awaitsAPage(Thread thread) {
    StackTraceElement[] stack = thread.getStackTrace();
    return thread.getState() == Thread.State.BLOCKED
        && stack.length > 0
        && stack[0].getMethodName().equals("fresh");
  }

  private static boolean canWrite(Socket client) {
    try {
      client.getOutputStream().write('x');
      return true;
    } catch (IOException e) {
      return false;
    }
  }
}
