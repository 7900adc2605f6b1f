package io.weir.engine.aws;

import java.util.List;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.http.SdkHttpResponse;

/** What a response says of itself. One pass reads it all, since each lookup by name is slow. */
final class AnswerHeaders {
  private static final int MD5_BYTES = 16;
  private static final String CHECKSUM = "x-amz-checksum-";

  @Nullable String requestId;
  boolean hasChecksum;
  private long contentLength = -1;
  private int appendedBytes;

  AnswerHeaders(SdkHttpResponse response) {
    response.forEachHeader(this::read);
  }

  /** Returns the length of the object, which is negative if it is unknown. */
  long objectLength() {
    return contentLength - appendedBytes;
  }

  private void read(String name, List<String> values) {
    if (values.isEmpty()) {
      return;
    }
    if (name.equalsIgnoreCase("x-amz-request-id")) {
      requestId = values.get(0);
    } else if (name.equalsIgnoreCase("Content-Length")) {
      contentLength = lengthOf(values.get(0));
    } else if (name.equalsIgnoreCase("x-amz-transfer-encoding") && values.contains("append-md5")) {
      // The SDK asks Amazon to append a checksum, and removes it later.
      appendedBytes = MD5_BYTES;
      hasChecksum = true;
    } else if (name.regionMatches(/* ignoreCase= */ true, 0, CHECKSUM, 0, CHECKSUM.length())) {
      hasChecksum = true;
    }
  }

  private static long lengthOf(String value) {
    try {
      return Long.parseLong(value);
    } catch (NumberFormatException e) {
      return -1;
    }
  }
}
