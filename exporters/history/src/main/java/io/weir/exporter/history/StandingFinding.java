package io.weir.exporter.history;

import io.weir.spi.Finding;
import io.weir.spi.Finding.Kind;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Snapshot;
import io.weir.spi.Text;
import io.weir.wire.history.Entry.Began;
import io.weir.wire.history.Entry.Hurt;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A finding that has begun and not ended, and the transfers that the history has of it. */
final class StandingFinding {
  static final int MOST_TRANSFERS = 64;

  private static final long LONG_MICROS = 1_000_000;

  /** A finding begins some readings after the failures that make it. */
  private static final long SECONDS_TO_NOTICE = 60;

  private static final Set<Kind> OF_SLOWNESS =
      EnumSet.of(Kind.SLOW_CALLER, Kind.POLLS_LATE, Kind.SLOW_PEER, Kind.SLOW_AGENT);

  final Began began;

  private final Map<List<Object>, ListedTransfer.State> kept = new HashMap<>();

  /** A finding may have passed before its turn, and then has no wording without ids. */
  StandingFinding(
      Finding finding, Optional<Finding> withoutIds, Instant time, Snapshot snapshot, String file) {
    String culprit = finding.culprit();
    boolean isAgent = snapshot.agents().stream().anyMatch(it -> it.name().equals(culprit));
    boolean isPeer =
        snapshot.agents().stream()
            .flatMap(agent -> agent.links().stream())
            .anyMatch(link -> link.peer().equals(culprit));
    began =
        new Began(
            time,
            finding.kind(),
            culprit,
            finding.evidence(),
            withoutIds.map(Finding::evidence).orElse(Text.printable(culprit) + " was at fault."),
            finding.advice(),
            isAgent || !isPeer,
            file);
  }

  /** Returns the listed transfers that it has hurt, if they are new or have ended since. */
  Optional<Hurt> newlyHurt(Snapshot snapshot, Instant now) {
    List<ListedTransfer> hurt = new ArrayList<>();
    for (ListedTransfer transfer : snapshot.transfers()) {
      if (!isOfCulprit(transfer)) {
        continue;
      }
      List<Object> key = List.of(transfer.agent(), transfer.serial());
      boolean wanted = kept.containsKey(key) || (kept.size() < MOST_TRANSFERS && isHurt(transfer));
      if (wanted && kept.put(key, transfer.state()) != transfer.state()) {
        hurt.add(transfer);
      }
    }
    return Optional.of(new Hurt(now, began.finding(), began.culprit(), hurt))
        .filter(it -> !hurt.isEmpty());
  }

  private boolean isOfCulprit(ListedTransfer transfer) {
    return transfer.peer().equals(began.culprit())
        || transfer.agent().get(Labels.AGENT_NAME).filter(began.culprit()::equals).isPresent();
  }

  private boolean isHurt(ListedTransfer transfer) {
    if (transfer.state() == ListedTransfer.State.OPEN) {
      return transfer.micros() >= LONG_MICROS;
    }
    Instant ended = Instant.EPOCH.plusNanos(transfer.endEpochNanos());
    return ended.plusSeconds(SECONDS_TO_NOTICE).isAfter(began.time())
        && (transfer.state() == ListedTransfer.State.FAILED
            || transfer.micros() >= LONG_MICROS
            || OF_SLOWNESS.contains(began.finding()));
  }
}
