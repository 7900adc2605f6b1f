package io.weir.core.internal.peer;

import static io.weir.spi.Labels.OTHER;

import io.weir.core.internal.totals.Aggregation;
import io.weir.core.internal.totals.PeerTotals;
import io.weir.core.internal.totals.Records;
import io.weir.core.internal.transfer.PeerKey;
import io.weir.core.internal.transfer.TransferSlots;
import io.weir.core.internal.transfer.TransferSlots.Survey;
import io.weir.core.internal.transfer.TransferWatch;
import io.weir.spi.Figures;
import io.weir.spi.Labels;
import io.weir.spi.Link;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.PeerLimit;
import io.weir.spi.Problems;
import io.weir.spi.TransferChooser;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The series of an agent's peers, by backend and name. It bounds their number, and retires each one
 * a grace period after its last handle closes and its last transfer ends, so that its final values
 * are scraped and a quick reconnect continues it. Finding a live series takes no lock.
 */
public final class Peers {
  /** The links and the listed transfers at one moment. */
  public record View(List<Link> links, List<ListedTransfer> transfers, long peerlessWaitMicros) {}

  // Backends are the host's text too, so the series named other need a bound of their own.
  private static final int MAX_OTHERS = 16;

  private final Aggregation aggregation;
  private final TransferWatch transfers;
  private final long graceNanos;
  private final Map<PeerKey, PeerSeries> byKey = new ConcurrentHashMap<>();

  // Guarded by this, as are changes to the map.
  private final PeerLimit named;
  private final PeerLimit others;
  private long folded;

  public Peers(Aggregation aggregation, TransferWatch transfers, long graceNanos, int limit) {
    this.aggregation = aggregation;
    this.transfers = transfers;
    this.graceNanos = graceNanos;
    this.named = new PeerLimit(limit, graceNanos);
    this.others = new PeerLimit(MAX_OTHERS, graceNanos);
  }

  /** Returns the series for a new handle, which is to release it. */
  public PeerSeries acquire(String backend, String name) {
    PeerSeries series = byKey.get(new PeerKey(backend, name));
    return series != null && series.tryRetain() ? series : admit(new PeerKey(backend, name));
  }

  private synchronized PeerSeries admit(PeerKey wanted) {
    long now = transfers.now();
    PeerKey key = wanted;
    if (!byKey.containsKey(key) && !isOther(key) && !named.makeRoom(now)) {
      folded++;
      key = new PeerKey(key.backend(), OTHER);
    }
    if (!byKey.containsKey(key) && isOther(key) && !others.makeRoom(now)) {
      key = new PeerKey(OTHER, OTHER);
    }
    PeerSeries series = byKey.computeIfAbsent(key, this::newSeries);
    series.tryRetain(); // Nothing retires without this monitor.
    return series;
  }

  private PeerSeries newSeries(PeerKey key) {
    PeerTotals totals = aggregation.peer(Link.labels(key.backend(), key.text()));
    var open = new TransferSlots(transfers, key, totals);
    var series = new PeerSeries(transfers, totals, open, () -> byKey.remove(key));
    (isOther(key) ? others : named).add(series);
    return series;
  }

  /** Lets go of the transfers that have expired, retires what is due, and returns the rest. */
  private synchronized List<PeerSeries> live(long now) {
    transfers.peerless().expire(now);
    byKey.values().forEach(series -> series.open().expire(now));
    named.retireIdle(now, graceNanos);
    others.retireIdle(now, graceNanos);
    return List.copyOf(byKey.values());
  }

  /** Does what is due about once a second. */
  public void watch(Problems problems) {
    long now = transfers.now();
    live(now).forEach(series -> series.untimedWait(now));
    transfers.watch(problems);
    if (hasOutgrownLimit()) {
      problems.warn(
          "There are more peers than peer.limit, so some are counted under peer=\"other\". Raise"
              + " the limit, shorten peer.grace, or give a resolver that names fewer peers.");
    }
  }

  /**
   * Looks at the ended transfers, then at the open ones, and last at the totals. An ending goes the
   * opposite way, so it is never missing from both the totals and the open count, and never listed
   * before it is counted. One thread at a time.
   */
  public View view(Labels agent) {
    long now = transfers.now();
    TransferChooser list = transfers.list(agent, now);
    List<Link> links = live(now).stream().map(series -> series.link(agent, list, now)).toList();
    Survey peerless = transfers.peerless().survey(agent, list, now);
    long wait =
        Math.max(
            peerless.ownWaitNanos(), Math.max(peerless.waitNanos(), peerless.unansweredNanos()));
    return new View(links, list.choose(), Records.micros(wait));
  }

  public synchronized void appendHealthTo(Figures.Builder agent) {
    agent.add(Metrics.PEERS, named.size()).add(Metrics.PEERS_FOLDED, folded);
    agent.add(Metrics.TRANSFERS_UNWATCHED, transfers.unwatched());
  }

  private synchronized boolean hasOutgrownLimit() {
    return named.isOutgrown();
  }

  private static boolean isOther(PeerKey key) {
    return key.text().equals(OTHER);
  }
}
