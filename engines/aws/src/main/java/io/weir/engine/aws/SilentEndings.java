package io.weir.engine.aws;

import io.weir.core.Transfer;
import java.lang.ref.Cleaner;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import software.amazon.awssdk.core.RequestOverrideConfiguration;
import software.amazon.awssdk.core.SdkRequest;
import software.amazon.awssdk.core.interceptor.ExecutionAttributes;
import software.amazon.awssdk.core.interceptor.SdkInternalExecutionAttribute;

/**
 * The asynchronous client tells no interceptor when a call runs out of time or its future is
 * canceled. Such a call would look stuck until it expired, so it is ended from here.
 */
final class SilentEndings {
  private static final Cleaner CLEANER = Cleaner.create();

  private SilentEndings() {}

  /** Cancels a transfer that is still open when the SDK and the application have let go of it. */
  static void cancelOnceForgotten(Execution execution, Transfer transfer) {
    CLEANER.register(execution, transfer::close);
  }

  /** Keeps the call's own time limit, if it has one. Its return stops the timer. */
  @SuppressWarnings("FutureReturnValueIgnored") // The handler does not throw.
  static void timeOut(Execution execution, SdkRequest request, ExecutionAttributes attributes) {
    limitOf(request, attributes)
        .filter(limit -> limit.toMillis() > 0)
        .ifPresent(
            limit ->
                execution
                    .returned
                    .orTimeout(limit.toMillis(), TimeUnit.MILLISECONDS)
                    .exceptionally(
                        timeout -> {
                          execution.failed(timeout);
                          return null;
                        }));
  }

  private static Optional<Duration> limitOf(SdkRequest request, ExecutionAttributes attributes) {
    return request
        .overrideConfiguration()
        .flatMap(RequestOverrideConfiguration::apiCallTimeout)
        .or(
            () ->
                attributes
                    .getOptionalAttribute(SdkInternalExecutionAttribute.SDK_CLIENT)
                    .map(client -> client.serviceClientConfiguration().overrideConfiguration())
                    .flatMap(configuration -> configuration.apiCallTimeout()));
  }
}
