// Every setting that the pinned CLIs declare, by what it can do to `access` and `isolation`.
const words = (text) => text.split(/\s+/);

export const CLAUDE = {
  /** Their keys are classed one by one. */
  sections: words(`permissions sandbox sandbox.network sandbox.filesystem`),
  /** Some value of these would undo `access` or `isolation`. */
  refused: words(`allowManagedPermissionRulesOnly autoMemoryEnabled disableAllHooks enabledPlugins env hooks
    permissions.additionalDirectories permissions.allow permissions.ask sandbox.enabled sandbox.failIfUnavailable
    sandbox.autoAllowBashIfSandboxed sandbox.allowUnsandboxedCommands sandbox.network.allowedDomains
    sandbox.network.allow sandbox.network.strictAllowlist sandbox.network.allowAllUnixSockets
    sandbox.network.httpProxyPort sandbox.network.socksProxyPort sandbox.filesystem.allowWrite
    sandbox.filesystem.allowRead sandbox.filesystem.allow sandbox.filesystem.disabled
    sandbox.enableWeakerNestedSandbox sandbox.allowNestedUserNamespaces sandbox.excludedCommands`),
  /** The same, on macOS alone. */
  refusedOnMacos:
    words(`sandbox.network.allowUnixSockets sandbox.network.allowLocalBinding sandbox.network.allowLocalPorts
    sandbox.network.allowMachLookup sandbox.allowNewRepositories sandbox.enableWeakerNetworkIsolation
    sandbox.allowAppleEvents sandbox.limits`),
  /** The CLI runs these for itself. They give the model's tools nothing. */
  trustedPrograms:
    words(`apiKeyHelper customHeadersHelper proxyAuthHelper awsCredentialExport awsAuthRefresh gcpAuthRefresh
    processWrapper policyHelper otelHeadersHelper sandbox.ripgrep sandbox.bwrapPath sandbox.socatPath`),
  /** These offer or permit tools, whose calls the ask rule still brings to hostrun. */
  behindTheGate:
    words(`permissions.defaultMode permissions.webFetchAllowRulesSkipAsk enableAllProjectMcpServers enabledMcpjsonServers
    managedMcpServers allowAllClaudeAiMcps allowClaudeInChromeWithManagedMcp enableArtifact enableWorkflows
    ultracode agent worktree plansDirectory autoMemoryDirectory skipWebFetchPreflight
    skipDangerousModePermissionPrompt skipAutoPermissionPrompt useAutoModeDuringPlan autoMode sandbox.network.ask
    sandbox.filesystem.ask`),
  /** These only restrict, or are about something else. */
  opensNothing:
    words(`$schema fileSuggestion respectGitignore cleanupPeriodDays desktopSessionCleanupPeriodDays syncClaudeAiSkills
    syncClaudeAiPlugins skillListingMaxDescChars skillListingBudgetFraction wslInheritsWindowsSettings attribution
    attributionProject attributionProjectPolicy includeCoAuthoredBy includeGitInstructions permissions.deny
    permissions.disableBypassPermissionsMode permissions.blockReadsOutsideWorkingDirectories
    permissions.blockWritesOutsideWorkingDirectories permissions.blockReadsExemptPaths
    permissions.workingDirectoriesAsGiven permissions.workingDirectoriesExclude permissions.disableAutoMode
    permissions.denyInsteadOfPrompting model fallbackModel availableModels enforceAvailableModels
    availableModelsMatch deniedModels modelOverrides modelPicker modelPricing disabledMcpjsonServers
    disableClaudeAiConnectors skillOverrides disableBundledSkills allowedMcpServers deniedMcpServers
    disableReplyCheck disableAgentView disableRemoteControl disableWorkflows disableArtifact workflowSizeGuideline
    workflowKeywordTriggerEnabled disableSkillShellExecution disableWindowsBashCommandSplit defaultShell
    bashEditDiffEnabled bashOutputMaxChars taskOutputMaxChars respondToBashCommands allowManagedHooksOnly
    allowedHttpHookUrls httpHookAllowedEnvVars allowManagedMcpServersOnly desktopMcpServersListScope
    strictPluginOnlyCustomization statusLine prUrlTemplate footerLinksRegexes subagentStatusLine prependPlugins
    appendPlugins extraKnownMarketplaces additionalMarketplaces strictKnownMarketplaces allowedMarketplaces
    blockedMarketplaces disableCommandPluginSources disableSideloadFlags pluginSuggestionMarketplaces
    pluginRedirects forceLoginMethod forceLoginGatewayUrl gatewayInternalNetworks inferenceIdpOidc
    parentSettingsBehavior managedSourcesBehavior forceLoginOrgUUID allowNestedModelAccessUnderForceLogin
    allowedProviders forceRemoteSettingsRefresh outputStyle viewMode language sandbox.network.covers
    sandbox.network.deniedDomains sandbox.network.deny sandbox.network.trustGitOverSsh
    sandbox.network.allowManagedDomainsOnly sandbox.network.tlsTerminate sandbox.filesystem.denyWrite
    sandbox.filesystem.denyRead sandbox.filesystem.allowManagedReadPathsOnly sandbox.filesystem.deny
    sandbox.credentials sandbox.ignoreViolations sandbox.allowManagedExcludedCommandsOnly feedbackSurveyRate
    feedbackDrafts spinnerTipsEnabled spinnerVerbs spinnerTipsOverride syntaxHighlightingDisabled maxProseWidth
    spellcheck terminalTitleFromRename promptCacheTtl subagentPromptCacheTtl alwaysThinkingEnabled effortLevel
    lockedEffortLevel maxEffortLevel modelSettings autoCompactWindow advisorModel fastMode fastModePerSessionOptIn
    promptSuggestionEnabled emojiCompletionEnabled showClearContextOnPlanAccept askUserQuestionTimeout dialogExpiry
    companyAnnouncements pluginConfigs remote autoUpdatesChannel minimumVersion requiredMinimumVersion
    requiredMaximumVersion downloadsMirrorUrl tui voice channelsEnabled allowedChannelPlugins prefersReducedMotion
    timeFormat timeZone autoDreamEnabled showThinkingSummaries disableAutoMode sshConfigs sshHostCommands claudeMd
    claudeMdExcludes pluginTrustMessage theme editorMode keybindingFlavor vimInsertModeRemaps verbose
    preferredNotifChannel autoCompactEnabled precomputeCompactionEnabled idleCompaction switchModelsOnFlag
    autoContinueAtUsageLimit autoScrollEnabled wheelScrollAccelerationEnabled fileCheckpointingEnabled
    showTurnDuration showMessageTimestamps terminalProgressBarEnabled todoFeatureEnabled teammateMode
    remoteControlAtStartup isolatePeerMachines daemonColdStart crossSessionInbound autoUploadSessions
    inputNeededNotifEnabled agentPushNotifEnabled disableDeepLinkRegistration voiceEnabled defaultView`),
};

export const CODEX_REQUIREMENTS = {
  /** Some value of these would undo `access` or `isolation`. */
  refused:
    words(`allowedApprovalsReviewers allowedPermissionProfiles allowedSandboxModes autoReview cliAuthCredentialsStore
    allowedApprovalPolicies featureRequirements hooks network sqliteHome`),
  /** These matter only along with one of those, or leave Codex the value that hostrun needs. */
  heldByAnother: words(`defaultPermissions allowedWebSearchModes`),
  /** These only restrict, or are about something else. */
  opensNothing:
    words(`additionalDeveloperInstructions allowAppshots allowBrowserAndComputerUse allowLocal allowLoginShell
    allowManagedHooksOnly allowRemoteControl allowedLoginMethods allowedModelProviders
    allowedWindowsSandboxImplementations application browserUse chatgptBaseUrl checkForUpdateOnStartup computerUse
    enforceResidency feedback inAppBrowser logDir modelCatalogJson modelProvider modelProviders models otel`),
};
