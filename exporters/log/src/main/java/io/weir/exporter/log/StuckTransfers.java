package io.weir.exporter.log;

import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.ListedTransfer.State;
import io.weir.spi.Text;
import io.weir.spi.Unit;
import java.lang.System.Logger.Level;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;

/** Says once that a transfer is stuck, and once that it has ended. One thread at a time. */
final class StuckTransfers {
  /** When a whole fleet waits on one peer, more lines would tell no more. */
  static final int MAX_FOLLOWED = 100;

  private record Key(Labels agent, long serial) {
    static Key of(ListedTransfer transfer) {
      return new Key(transfer.agent(), transfer.serial());
    }
  }

  private final long afterMicros;
  private final BiConsumer<Level, String> log;
  private final Map<Key, ListedTransfer> followed = new LinkedHashMap<>();
  private boolean saidMore;

  StuckTransfers(long afterMicros, BiConsumer<Level, String> log) {
    this.afterMicros = afterMicros;
    this.log = log;
  }

  void update(List<ListedTransfer> list) {
    Map<Key, ListedTransfer> listed = new HashMap<>();
    list.forEach(transfer -> listed.put(Key.of(transfer), transfer));
    for (ListedTransfer earlier : List.copyOf(followed.values())) {
      ListedTransfer now = listed.get(Key.of(earlier));
      if (now == null ? !mayBeHidden(earlier, list) : now.state() != State.OPEN) {
        followed.remove(Key.of(earlier));
        log.accept(Level.INFO, now == null ? name(earlier) + " is no longer stuck" : ending(now));
      }
    }
    saidMore &= !followed.isEmpty();
    list.stream().filter(this::isStuck).forEach(this::follow);
  }

  private void follow(ListedTransfer transfer) {
    if (followed.containsKey(Key.of(transfer))) {
      return;
    }
    if (followed.size() < MAX_FOLLOWED) {
      followed.put(Key.of(transfer), transfer);
      log.accept(
          Level.WARNING,
          "%s is stuck: no progress for %s"
              .formatted(name(transfer), Unit.MICROSECONDS.format((double) transfer.waitMicros())));
    } else if (!saidMore) {
      saidMore = true;
      log.accept(Level.WARNING, "More transfers are stuck than the " + MAX_FOLLOWED + " named.");
    }
  }

  private boolean isStuck(ListedTransfer transfer) {
    return transfer.waitMicros() >= afterMicros;
  }

  /** An agent's list that is full of other stuck transfers says nothing of this one. */
  private boolean mayBeHidden(ListedTransfer transfer, List<ListedTransfer> list) {
    return list.stream().filter(o -> isStuck(o) && o.agent().equals(transfer.agent())).count()
        >= ListedTransfer.MAX_PER_STATE;
  }

  private static String ending(ListedTransfer transfer) {
    return "%s %s after %s"
        .formatted(
            name(transfer),
            transfer.cause().map(cause -> "failed (" + cause.label() + ")").orElse("completed"),
            Unit.MICROSECONDS.format((double) transfer.micros()));
  }

  private static String name(ListedTransfer transfer) {
    return "%s: %s transfer %s of %s with %s peer %s"
        .formatted(
            Text.printable(transfer.agent().get(Labels.AGENT_NAME).orElse("")),
            transfer.direction().label(),
            transfer.id().map(Text::quote).orElse("#" + transfer.serial()),
            Unit.BYTES.format((double) transfer.bytes()),
            Text.printable(transfer.backend()),
            Text.quote(transfer.peer()));
  }
}
