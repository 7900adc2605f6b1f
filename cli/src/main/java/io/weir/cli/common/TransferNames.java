package io.weir.cli.common;

import static java.util.stream.Collectors.joining;

import io.weir.spi.ListedTransfer;
import io.weir.spi.Text;
import io.weir.spi.TransferIds;
import java.util.List;

/** Names some transfers by their requests, as the engine's log spells those. */
public final class TransferNames {
  private static final int MOST_NAMED = 10;

  private TransferNames() {}

  /** Returns a printable phrase such as {@code 2 transfers (cmpl-1, cmpl-2)}. */
  public static String of(List<ListedTransfer> transfers) {
    List<String> requests =
        transfers.stream()
            .flatMap(transfer -> transfer.id().stream())
            .map(id -> Text.printable(TransferIds.requestOf(id).orElse(id)))
            .distinct()
            .limit(MOST_NAMED + 1)
            .toList();
    String more = requests.size() > MOST_NAMED ? " and others" : "";
    return TerminalText.count(transfers.size(), "transfer")
        + (requests.isEmpty()
            ? ""
            : requests.stream().limit(MOST_NAMED).collect(joining(", ", " (", more + ")")));
  }
}
