package io.weir.findings;

import io.weir.spi.ListedTransfer;
import io.weir.spi.Point;
import io.weir.spi.Text;
import io.weir.spi.TransferIds;
import io.weir.spi.Unit;
import java.util.Optional;

/** The small parts of which every finding's sentences are made. */
final class Words {
  private Words() {}

  static String count(long count, String noun) {
    return count + " " + noun + (count == 1 ? "" : "s");
  }

  static String time(double micros) {
    return micros < 60e6 ? Unit.MICROSECONDS.format(micros) : Unit.SECONDS.format(micros / 1e6);
  }

  static String time(long micros) {
    return time((double) micros);
  }

  static String label(Point point, String name) {
    return point.labels().get(name).orElse("");
  }

  static String inBrackets(String detail) {
    return detail.isEmpty() ? "" : " (" + Text.printable(detail) + ")";
  }

  /** Returns a transfer's id in brackets, as much of it as a search of the logs will find. */
  static String id(ObservedAgent agent, Optional<ListedTransfer> transfer) {
    String id = transfer.flatMap(ListedTransfer::id).orElse("");
    String inLogs = TransferIds.requestOf(id).orElse(id.replaceFirst(Text.ELLIPSIS + "$", ""));
    return inBrackets(agent.isTapped() ? inLogs : id);
  }
}
