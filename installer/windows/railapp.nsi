; A per-user installer. installer/build.py defines VERSION, FOLDER, ICON and OUTPUT.
Unicode true
SetCompressor lzma
RequestExecutionLevel user
ManifestDPIAware true
Name "RailApp ${VERSION}"
OutFile "${OUTPUT}"
InstallDir "$LOCALAPPDATA\Programs\RailApp"

!define ENTRY "Software\Microsoft\Windows\CurrentVersion\Uninstall\RailApp"
!define KIND "Software\Classes\RailApp.Project"
!define WINDOW "$INSTDIR\railapp-window.exe"

!include MUI2.nsh
!include LogicLib.nsh
!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "${WINDOW}"
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; Only RailApp's own files go: a project saved beside the programs stays. A running program cannot be opened for writing.
!macro RemovePrograms
  !insertmacro RequireClosed "${WINDOW}"
  !insertmacro RequireClosed "$INSTDIR\railapp.exe"
  ${If} ${FileExists} "$INSTDIR\_internal\railapp\*.*"
    RMDir /r "$INSTDIR\_internal"
  ${EndIf}
  Delete "${WINDOW}"
  Delete "$INSTDIR\railapp.exe"
  Delete "$INSTDIR\NOTICES.txt"
!macroend

!macro RequireClosed program
  ${If} ${FileExists} "${program}"
    ClearErrors
    FileOpen $0 "${program}" a
    ${If} ${Errors}
      MessageBox MB_ICONSTOP "RailApp is running. Save your work, close it and try again." /SD IDOK
      Abort
    ${EndIf}
    FileClose $0
  ${EndIf}
!macroend

!macro RefreshAssociations
  System::Call 'shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)'
!macroend

Section
  !insertmacro RemovePrograms
  SetOutPath "$INSTDIR"
  File /r "${FOLDER}\*"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  SetOutPath "$DOCUMENTS" ; the shortcut's working folder
  CreateShortcut "$SMPROGRAMS\RailApp.lnk" "${WINDOW}"

  WriteRegStr HKCU "Software\Classes\.railapp" "" "RailApp.Project"
  WriteRegStr HKCU "${KIND}" "" "RailApp project"
  WriteRegStr HKCU "${KIND}\DefaultIcon" "" "${WINDOW},0"
  WriteRegStr HKCU "${KIND}\shell\open\command" "" '"${WINDOW}" "%1"'
  WriteRegStr HKCU "${ENTRY}" "DisplayName" "RailApp"
  WriteRegStr HKCU "${ENTRY}" "DisplayVersion" "${VERSION}"
  WriteRegStr HKCU "${ENTRY}" "DisplayIcon" "${WINDOW}"
  WriteRegStr HKCU "${ENTRY}" "InstallLocation" "$INSTDIR"
  WriteRegStr HKCU "${ENTRY}" "UninstallString" '"$INSTDIR\uninstall.exe"'
  WriteRegDWORD HKCU "${ENTRY}" "NoModify" 1
  WriteRegDWORD HKCU "${ENTRY}" "NoRepair" 1
  !insertmacro RefreshAssociations
SectionEnd

Section Uninstall
  !insertmacro RemovePrograms
  Delete "$INSTDIR\uninstall.exe"
  RMDir "$INSTDIR"
  Delete "$SMPROGRAMS\RailApp.lnk"
  DeleteRegKey HKCU "Software\Classes\.railapp"
  DeleteRegKey HKCU "${KIND}"
  DeleteRegKey HKCU "${ENTRY}"
  !insertmacro RefreshAssociations
SectionEnd
