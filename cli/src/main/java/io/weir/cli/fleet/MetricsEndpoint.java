package io.weir.cli.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.weir.cli.scrape.Address;
import io.weir.cli.scrape.HttpPages;
import io.weir.cli.scrape.HttpPages.Body;
import io.weir.cli.scrape.MetricsText;
import io.weir.cli.scrape.Samples;
import io.weir.spi.Problems;
import io.weir.spi.Snapshot;
import io.weir.wire.SnapshotJson;
import io.weir.wire.TransferJson;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Reader;
import java.net.URI;
import java.net.URL;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;

/**
 * An endpoint that gives snapshots: Weir's from {@code /snapshot}, and any other from its metrics.
 * A failure's message is a phrase that gives the cause and the remedy. One thread at a time.
 */
public final class MetricsEndpoint implements Source {
  public static final Duration TIMEOUT = Duration.ofSeconds(10);

  private static final int MAX_JSON_BYTES = 32 << 20;
  private static final int MAX_TEXT_BYTES = 64 << 20;

  // How much of a watch's grace is kept for the last answer when the one before it came late.
  private static final long LAST_ANSWER_NANOS = Duration.ofMillis(2500).toNanos();

  // Parsing hundreds of answers at once would starve the threads that are still receiving theirs.
  private static final Semaphore PARSERS =
      new Semaphore(Runtime.getRuntime().availableProcessors(), /* fair= */ true);

  /** One reading, with the times of its {@link Body}. */
  record Answer(Snapshot snapshot, long nanos, long receivedNanos) {}

  private final URL url;
  private final String name;
  private final HttpPages pages;

  // The first answer settles which page is read. Only one of the two has start times, so a change
  // of page would look like a restart, and every old failure like a new one.
  private boolean readsSnapshot;
  private boolean settled;

  MetricsEndpoint(URL url, @Nullable String token, @Nullable SSLSocketFactory tls) {
    this.url = url;
    this.name = Address.shown(url.toString());
    this.pages = new HttpPages(token, tls, "check the path, which is usually /metrics");
    // Beside a path of any other name, a proxy may serve the snapshot of another endpoint.
    this.readsSnapshot = url.getPath().matches(".*/(metrics|snapshot)");
  }

  @Override
  public void follow(Watch watch, Consumer<List<EndpointState>> latest)
      throws InterruptedException {
    long interval = watch.interval.toNanos();
    long deadline = watch.deadline;
    EndpointState state = EndpointState.connecting(name, System.nanoTime());
    for (boolean first = true; ; first = false) {
      try {
        long left = Math.min(deadline - System.nanoTime(), TIMEOUT.toNanos());
        Answer answer = read(Duration.ofNanos(left));
        state = state.answered(answer.snapshot(), answer.nanos(), watch.window());
        latest.accept(List.of(state));
        // Our own parsing moves the deadline: for a huge fleet, a late report beats a false one.
        deadline += System.nanoTime() - answer.receivedNanos();
      } catch (IOException | RuntimeException | OutOfMemoryError e) {
        // Were this thread to die, its last rows would pass for live ones.
        state = state.lost(Problems.describe(e), System.nanoTime());
        latest.accept(List.of(state));
      }
      if (!watch.isEndless && (!first || state.isLost())) {
        return;
      }
      long now = System.nanoTime();
      // An endpoint that is slow to answer still gets a rest.
      long pause =
          state.isLive() ? Math.max(state.nanos() + interval - now, interval / 2) : interval;
      NANOSECONDS.sleep(Math.min(pause, deadline - LAST_ANSWER_NANOS - now));
    }
  }

  Answer read(Duration timeout) throws IOException, InterruptedException {
    long deadline = System.nanoTime() + timeout.toNanos();
    try {
      if (readsSnapshot) {
        try {
          return parse(jsonPage("snapshot", deadline), /* isSnapshot= */ true);
        } catch (FileNotFoundException e) {
          // The server answered, but not with that page.
          if (settled) {
            throw e;
          }
        }
      }
      Body text = pages.read(url, HttpPages.TEXT, /* form= */ null, MAX_TEXT_BYTES, deadline);
      return withTransfers(parse(text, /* isSnapshot= */ false), deadline);
    } catch (IOException e) {
      throw new IOException(pages.explain(e, url, timeout));
    }
  }

  private Answer parse(Body body, boolean isSnapshot) throws IOException, InterruptedException {
    PARSERS.acquire();
    try {
      Snapshot snapshot =
          isSnapshot ? snapshot(text(body)) : MetricsText.read(body.open(), Address.place(url));
      Samples.checkRows(EndpointState.rows(snapshot));
      readsSnapshot = isSnapshot;
      settled = true;
      return new Answer(snapshot, body.nanos(), body.receivedNanos());
    } finally {
      PARSERS.release();
    }
  }

  private static Snapshot snapshot(Reader json) throws FileNotFoundException {
    try (json) {
      return SnapshotJson.read(json);
    } catch (IOException e) {
      // It is another program's page, or of a later version. The metrics may still do.
      throw new FileNotFoundException(e.getMessage());
    }
  }

  private Answer withTransfers(Answer answer, long deadline) throws InterruptedException {
    if (answer.snapshot().agents().stream().allMatch(agent -> agent.links().isEmpty())) {
      return answer;
    }
    long parsing = System.nanoTime() - answer.receivedNanos();
    try (Reader json = text(jsonPage("transfers", deadline + parsing))) {
      Snapshot.Builder both = Snapshot.builder().addAll(answer.snapshot());
      TransferJson.read(json).forEach(both::add);
      return new Answer(both.build(), answer.nanos(), System.nanoTime() - parsing);
    } catch (IOException e) {
      // A host's own endpoint, such as Micrometer's, has the same series and no list.
      return answer;
    }
  }

  /** Returns another page of the endpoint. A proxy may need the same prefix and query for it. */
  private Body jsonPage(String page, long deadline) throws IOException, InterruptedException {
    String query = url.getQuery() == null ? "" : "?" + url.getQuery();
    URL beside = URI.create(url.toString()).resolve(page + query).toURL();
    return pages.read(beside, HttpPages.JSON, /* form= */ null, MAX_JSON_BYTES, deadline);
  }

  private static Reader text(Body body) throws IOException {
    return new InputStreamReader(body.open(), UTF_8);
  }

  /** Returns the URL without the token or the query. */
  @Override
  public String toString() {
    return name;
  }
}
